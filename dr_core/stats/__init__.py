"""Statistical tests: arrays in, frozen results out."""

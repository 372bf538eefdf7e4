"""Speed, memory and calibration studies. Run one with ``python -m benchmarks.NAME``."""

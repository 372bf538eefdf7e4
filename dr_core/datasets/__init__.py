"""The Dataset type, the built-in data sets and the reader of files."""

"""The settings of the tests. Nothing is imported here, so that the command's help needs no SciPy."""

ALTERNATIVES = ("greater", "less", "two-sided")
METHODS = ("exact", "normal")
DEFAULT_MARGIN = 0.001
MOST_SPLITS = 20  # of the confirmation, unless the request names a number

"""Statistical tests: arrays in, frozen results out.

Their settings are declared here, where nothing is imported, so that the command's help needs no SciPy.
"""

ALTERNATIVES = ("greater", "less", "two-sided")
METHODS = ("exact", "normal")
DEFAULT_MARGIN = 0.001
MOST_SPLITS = 20  # of the confirmation, unless the request names a number

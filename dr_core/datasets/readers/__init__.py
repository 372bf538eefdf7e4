"""From a file of any format to a ``Table``. ``formats.read_table`` is the way in."""

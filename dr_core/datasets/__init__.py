"""Data sets: the built-in ones, and those read from files.

``loading`` is the way in. A file goes through these steps:

1. ``readers`` tell its format and give a ``Table``.
2. ``arranging`` transposes it and adds a file of labels, if those are asked for, and gives its ``columns``.
3. ``roles`` decides what each column is for, or asks.
4. An ``encoder`` turns the columns into features, ``rows`` drops the unusable rows, and ``preprocessing`` scales them.

``new_rows`` puts further rows through the same encoder and preprocessing. ``embeddings`` reads embeddings of a data
set's rows. Both are matched to the data by ``joins``, as a file of labels is.
"""

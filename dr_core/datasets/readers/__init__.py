"""From the bytes of a file to a table or a matrix."""

"""The table of reducers, with a module for each family."""

"""The table of quality measures, with a module for each family, and the geometry they share."""

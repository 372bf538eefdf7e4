"""One pass over all that a plain install offers. ``make newest`` and ``make floors`` run this folder alone."""

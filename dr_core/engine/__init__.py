"""From a request to its scores.

``planning`` checks a request and gives a ``Plan``, which ``tasks`` expands into tasks. ``running`` takes tasks to their
scores, with the two functions of ``fitting``. ``sweep`` and ``confirming`` call it, and ``assembly`` makes the curves.
"""

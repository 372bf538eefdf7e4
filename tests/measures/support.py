"""The measures whose scores change, in theory, when an embedding is rescaled or rotated."""

DEPEND_ON_SCALE = ("logistic_train", "procrustes", "relative_error_raw", "sammon_raw", "stress_raw")
DEPEND_ON_ROTATION = ("logistic_cv", "nieqa", "nieqa_global", "nieqa_local")

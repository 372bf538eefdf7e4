"""All that the pages use of the engine to check, describe and cost a request. Running one is in ``work.py``."""

from dr_core.engine.arguments import as_reducer, ranking_plans
from dr_core.engine.assembly import describe
from dr_core.engine.checks import too_few_groups_warning
from dr_core.engine.cost import TooCostlyError, plan_seconds
from dr_core.engine.dataset_cache import DatasetCache
from dr_core.engine.defaults import default_dims, default_measure, default_metric, largest_dim
from dr_core.engine.keys import is_result_of
from dr_core.engine.plan import Plan
from dr_core.engine.planning import make_plan
from dr_core.engine.progress import Progress, curves_so_far

__all__ = [
    "DatasetCache",
    "Plan",
    "Progress",
    "TooCostlyError",
    "as_reducer",
    "curves_so_far",
    "default_dims",
    "default_measure",
    "default_metric",
    "describe",
    "is_result_of",
    "largest_dim",
    "make_plan",
    "plan_seconds",
    "ranking_plans",
    "too_few_groups_warning",
]

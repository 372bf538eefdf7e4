"""All that the pages use of the engine to check, describe and cost a request. Running one is in ``work.py``."""

from dr_core.execution.progress import Progress, curves_so_far
from dr_core.experiment.arguments import as_reducer, ranking_plans
from dr_core.experiment.cost import TooCostlyError, plan_seconds
from dr_core.experiment.dataset_cache import DatasetCache
from dr_core.experiment.defaults import default_dims, default_measure, default_metric, largest_dim
from dr_core.experiment.description import describe
from dr_core.experiment.groups import too_few_groups_warning
from dr_core.experiment.plan import Plan
from dr_core.experiment.planning import make_plan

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
    "largest_dim",
    "make_plan",
    "plan_seconds",
    "ranking_plans",
    "too_few_groups_warning",
]

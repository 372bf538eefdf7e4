"""How the confirmation was done, and its figures."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dr_core.dims import describe_dims
from dr_core.report.text.sentences import joined, number, p_text
from dr_core.stats.confirmation import Confirmation

if TYPE_CHECKING:  # these load the reducers, which a test of a user's own scores does without
    from dr_core.results.curves import Curves


def procedure(found: Confirmation, curves: Curves) -> str:
    groups = f", with each of the {curves.data.n_groups:,} groups kept whole" if curves.data.n_groups else ""
    return (
        f"The rows were split {found.splits} times into two disjoint halves{groups}, and {_work_in_a_half(curves)}. "
        f"The mean difference was given a two-sided t test with {round(found.degrees_of_freedom, 2):g} degrees of "
        f"freedom, and differences of up to {number(found.margin)} counted as practically equal. "
        f"{_stopping_rule(curves, found.alpha)}"
    )


def _stopping_rule(curves: Curves, alpha: float) -> str:
    if curves.request.splits:
        return f"The number of splits was fixed beforehand, and alpha was {alpha:g}."
    splits = joined(str(look.splits) for look in curves.looks)
    levels = joined(f"{look.share_of_alpha * alpha:.3g}" for look in curves.looks)
    return (
        f"A sequential rule for alpha = {alpha:g} set the number of splits: it tests after {splits} splits, at levels "
        f"of {levels}, and stops early if the answer is clear or more splits are unlikely to give one."
    )


def limits(curves: Curves) -> str:
    unit = "groups" if curves.data.n_groups else "rows"
    if curves.has_fixed_embeddings:
        scope = "The answer is for the embeddings as given, and another run of their methods could change it."
        return f"{scope} It assumes unrelated {unit}."
    scope = "The answer is for half as many new rows from the same source."
    return f"{scope} It assumes unrelated {unit}, and has little power when seeds matter most."


def _work_in_a_half(curves: Curves) -> str:
    fitted = "tuned and fitted" if curves.tuning else "fitted"
    refitted = [name for index, name in enumerate(curves.reducer_names) if not curves.is_fixed(index)]
    if not refitted:
        return "the embeddings were scored on the rows of each, with nothing refitted"
    if curves.has_fixed_embeddings:
        verb = "was" if len(refitted) == 1 else "were"
        return f"only {joined(refitted)} {verb} {fitted} afresh in each"
    work = f"everything was {fitted} afresh in each"
    if not curves.held_out:
        return work
    return f"{work}, and scored on {'its own half of the new rows' if curves.held_out.hash else 'rows held out of it'}"


def size_of_halves(found: Confirmation, curves: Curves) -> str:
    """A half that sets rows aside is fitted on fewer rows than it has."""
    about = "about " if curves.data.n_groups else ""
    return f"{'on halves of' if _sets_rows_aside(curves) else 'at'} {about}{found.n_rows:,} rows"


def _sets_rows_aside(curves: Curves) -> bool:
    return curves.held_out is not None or curves.tuning is not None


def without_halving(curves: Curves) -> str:
    return "without halving" if _sets_rows_aside(curves) else "on all rows"


def interval_name(found: Confirmation) -> str:
    return f"{100 * found.level:.10g}% interval"


def figures_line(found: Confirmation, curves: Curves) -> str:
    low, high = map(number, found.interval)
    covered, same = (f" and {describe_dims(found.dims)}", ", at those dimensions") if found.dims_left_out else ("", "")
    p_value = "no p-value" if found.p_value is None else f"p = {p_text(found.p_value)}"
    return (
        f"The mean difference B − A {size_of_halves(found, curves)}{covered} is {number(found.estimate)} "
        f"({interval_name(found)} {low} to {high}, {p_value}). "
        f"{without_halving(curves).capitalize()}{same}, it is {number(found.all_rows_difference)}."
    )

"""A recommendation in words: the choice with its evidence, the runner-up, and the code to take away."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from dr_core.report.sentences import counted, in_a_row

if TYPE_CHECKING:  # these load the reducers, which a test of a user's own scores does without
    from dr_core.results.recommendation import Heat, Recommendation


def size_of(heat: Heat) -> str:
    """For a search, this adds the storage to the dimension."""
    storage = f" with {counted(heat.bits, 'bit')} per value ({counted(heat.size, 'byte')} per row)" if heat.bits else ""
    return f"d = {heat.dim:,}{storage}"


def headline(result: Recommendation) -> str:
    heat, name, (low, high) = result.winner.heat, result.measure_label, result.interval
    rows = f"on {counted(result.n_tested, 'row')} that took no part in choosing"
    where = "in a fresh fit" if result.purpose == "picture" else rows
    score = f"{result.score:.3f} (95% interval {low:.3f} to {high:.3f}) {where}"
    if result.reducer or heat.bits not in (None, 32):
        score += f", against {result.unreduced:.3f} for the unreduced data{' with 32 bits' if heat.bits else ''}"
    if result.is_at_chance:
        winner = f"{heat.label} at {size_of(heat)}" if result.reducer else "Keeping all columns"
        guess = "Always guessing the commonest class" if result.purpose == "classify" else "Clustering at random"
        return (
            f"No reducer was found to help. {winner} won the race, but did not clearly beat chance: its {name} is "
            f"{score}. {guess} scores {result.chance:.3f}."
        )
    choice = f"use {heat.label} at {size_of(heat)}" if result.reducer else f"keep all columns, at {size_of(heat)}"
    if result.quality is not None and max(heat.score or 0, result.score) < result.quality:
        choice = f"no reduction is good enough to reach {result.quality:g}. If less will do, {choice}"
    elif result.reducer is None:
        choice = f"no reduction is good enough{' in fewer bytes' if heat.bits else ''}, so {choice}"
    return f"{choice[0].upper()}{choice[1:]}: its {name} is {score}."


def caveat(result: Recommendation) -> str:
    fell_short = result.quality is not None and result.score < result.quality <= (result.winner.heat.score or 0)
    shortfall = f"It reached {result.quality:g} in the race, but falls short in this test." if fell_short else ""
    return in_a_row(shortfall, _runner_up(result))


def _runner_up(result: Recommendation) -> str:
    if result.runner_up is None or result.lead is None:
        return ""
    rival, (low, high) = result.runner_up, result.lead
    start = f"The runner-up, {rival.heat.label} at {size_of(rival.heat)},"
    if low > 0:
        return f"{start} scores clearly less: {rival.score:.3f}."
    outcome = "did clearly better in this test" if high < 0 else "cannot be told from it"
    reason = "The choice is the simpler or faster of the two." if result.is_simpler and not result.is_at_chance else ""
    return in_a_row(f"{start} scores {rival.score:.3f} and {outcome}.", reason)


def beside(result: Recommendation) -> str:
    return in_a_row(*(f"{label} of the choice, on all rows: {value:.3f}." for label, value in result.beside.items()))


def reducer_code(result: Recommendation) -> tuple[str, str]:
    """Return a sentence and the line of code that it introduces. Either may be empty."""
    data = result.data
    if result.reducer is None or result.is_at_chance:
        return "", ""
    if result.winner.heat.is_stored:
        return f"The coordinates are in your data already, as its entry {result.reducer}.", ""
    seed = f", seed={result.seed}" if result.seed else ""
    scaling = ", standardize=True" if data.is_standardized else ""
    about = in_a_row(
        "The data was standardised, so the model standardises its columns too." if data.is_standardized else "",
        "The counts were normalised, so give the model the X of dr_core.load_dataset." if data.is_normalized else "",
        "The model does not round the values to fewer bits; a search index does." if (result.bits or 32) < 32 else "",
        "To use the choice in Python:",
    )
    return about, f"model = dr_core.make_reducer({result.reducer!r}, {result.dim}{seed}{scaling})"


def faiss_code(result: Recommendation) -> tuple[str, str]:
    if not result.faiss_factory:
        return "", ""
    rows = "the X of dr_core.load_dataset" if result.data.is_standardized or result.data.is_normalized else "your rows"
    line = f"index = faiss.index_factory({result.data.n_features}, {result.faiss_factory!r})"
    return f"To build the whole index in FAISS, train this on {rows}:", line


def candidates_table(result: Recommendation) -> pd.DataFrame:
    headers = {"dim": "d", "round": "Last round", "seconds": "Seconds to fit"}
    return result.candidates.rename(columns=lambda name: headers.get(name, name.capitalize())).rename_axis("Candidate")

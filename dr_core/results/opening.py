"""Opening saved results."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

from dr_core.errors import DrCoreError
from dr_core.results.comparison import Comparison
from dr_core.results.migrations import upgrade_result
from dr_core.results.own_scores import OwnScores
from dr_core.results.ranking import Ranking
from dr_core.results.saving import curves_from_dict, read_field, read_list, read_scores, score_table_from_dict
from dr_core.stats.friedman import MAX_METHODS
from dr_core.stats.signed_rank import check_settings
from dr_core.writing import FORMAT_VERSION


def load_result(path: str | PathLike[str]) -> Comparison | Ranking | OwnScores:
    """Open a saved result.

    Parameters
    ----------
    path : str or path
        A file written by a result's ``save``, by ``--save`` or ``--json``, or by the dashboard.

    Returns
    -------
    Comparison, Ranking or OwnScores
        The kind of result that was saved. Its test is worked out again from the saved scores.

    Raises
    ------
    DrCoreError
        If the file is missing, damaged, or in the format of a later release.

    Examples
    --------
    >>> dr_core.compare("wine", "random_projection", "pca", dims="2:6").save("result.json")
    >>> dr_core.load_result("result.json").dims
    [2, 3, 4, 5, 6]
    """
    try:
        contents = Path(path).read_bytes()
    except OSError as error:
        raise DrCoreError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return read_any_result(contents, str(path))


def read_any_result(contents: bytes, name: str) -> Comparison | Ranking | OwnScores:
    try:
        saved = json.loads(contents)
        version = saved["format_version"]
        if type(version) is not int or version < 1:
            raise ValueError("no format has this version")
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise DrCoreError(f"{name} is not a saved dr-core result. Choose a file that save wrote.") from error
    if version > FORMAT_VERSION:
        raise DrCoreError(
            f"{name} has format version {version}, and this dr-core reads up to {FORMAT_VERSION}. Upgrade it."
        )
    if saved.get("kind") in ("table", "text"):
        raise DrCoreError(f"{name} reports on a file, and holds no run. Choose a saved comparison or ranking.")
    try:
        return _build(upgrade_result(saved))
    except KeyError as error:
        raise DrCoreError(f"{name} is damaged (the field {error} is missing). Save it again.") from error
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise DrCoreError(f"{name} is damaged ({str(error).rstrip('.')}). Save it again.") from error


def _build(saved: dict[str, Any]) -> Comparison | Ranking | OwnScores:
    if saved["kind"] == "test":
        return _own_scores(saved)
    if saved["kind"] == "ranking":
        return _ranking(saved)
    curves = curves_from_dict(saved)
    if saved["kind"] != "comparison" or len(curves.request.reducers) != 2:
        raise ValueError("it holds no comparison of two reducers")
    return Comparison(curves, **saved["settings"])


def _ranking(saved: dict[str, Any]) -> Ranking:
    runs = tuple(curves_from_dict(run) for run in saved["curves"])
    if len({(curves.request.reducers, curves.measure_labels) for curves in runs}) != 1:
        raise ValueError("its data sets do not share their reducers and measures")
    n_reducers = len(runs[0].request.reducers)
    if not 3 <= n_reducers <= MAX_METHODS:
        raise ValueError(f"a ranking holds 3 to {MAX_METHODS} reducers")
    read_scores("scores", saved["scores"], n_reducers, len(runs) if len(runs) > 1 else len(runs[0].dims))
    return Ranking(runs, **saved["settings"])


def _own_scores(saved: dict[str, Any]) -> OwnScores:
    scores = score_table_from_dict(saved)
    scores.attrs["is_by_dimension"] = read_field(saved, "is_by_dimension", bool)
    result = OwnScores(scores, read_field(saved, "higher_is_better", bool), **read_field(saved, "settings", dict))
    check_settings(result.alternative, result.alpha, result.method)
    test_notes = result.notes  # this runs the test, so scores that cannot be tested are refused on opening
    if "reading_guesses" in saved:
        scores.attrs["guesses"] = list(read_list(saved, "reading_guesses", str))
    if "reading_notes" in saved:
        scores.attrs["notes"] = list(read_list(saved, "reading_notes", str))
    else:
        scores.attrs["notes"] = [note for note in read_list(saved, "notes", str) if note not in test_notes]
    return result

"""The command's flags. Everything imported here is light, so that ``--help`` and ``--version`` answer at once."""

import argparse
import shlex
from collections.abc import Mapping
from functools import partial
from typing import Any, NoReturn

from dr_core.datasets.options import (
    BUILTIN_OPTIONS,
    DIALECT_OPTIONS,
    EMBEDDING_OPTIONS,
    FILE_OPTIONS,
    READING_OPTIONS,
    SCORE_OPTIONS,
    Column,
    Line,
    Names,
    Way,
    Words,
    flag_words,
    negated,
)
from dr_core.errors import DrCoreError, Question
from dr_core.options import Option, Switch, WholeNumber
from dr_core.request import OPTIONS
from dr_core.stats import ALTERNATIVES, DEFAULT_MARGIN, METHODS
from dr_core.version import __version__

DATA_OPTIONS = FILE_OPTIONS | BUILTIN_OPTIONS
_CONDITIONS = ("holdout", "tune", "metric")
_CANDIDATES = (
    'To tune over your own candidates, list them between bars and in quotes, as in "isomap:n_neighbors=5|15|45".'
)
_COLUMNS = "A column is a name, or a number from 1, where -1 is the last. A list has commas, as in --ignore=-2,-1."
_EMBEDDING_FILES = 'Give a flag once for all the files, or once for each file in turn, with "" where it is detected.'
_OUT = ".csv or .parquet, with IDs and labels, or .npy, without them"
_EMBED = (
    "Fit one reducer and write its coordinates. With the same data options and seed, they are the embedding that a "
    "comparison scored. A comparison fits a nested reducer once, at the top of its range; for an approximate one, "
    "such as lsa, give that dimension as --fit-dim."
)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: object) -> None:
        # An abbreviation that works today would break when a flag is added.
        super().__init__(allow_abbrev=False, **settings)  # type: ignore[arg-type]

    def error(self, message: str) -> NoReturn:
        raise DrCoreError(f"{message.rstrip('.')}. See {self.prog} --help.")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="dr-core",
        description="Does reducer B give better reductions than A? With no command, opens the dashboard.",
    )
    parser.add_argument("--version", action="version", version=f"dr-core {__version__}")
    parser.add_argument("--port", type=int, metavar="N", help="the dashboard's port (default: 8501)")
    parser.add_argument("--no-browser", action="store_true", help="serve the dashboard without opening it")
    add = parser.add_subparsers(metavar="COMMAND", dest="command").add_parser

    _recommend_flags(add("recommend", help="choose a reducer and a dimension for a purpose"))

    compare = add("compare", help="compare two reducers", epilog=_CANDIDATES)
    compare.add_argument("data", metavar="DATA", help="a built-in data set, a file or a folder")
    compare.add_argument(
        "a",
        metavar="A",
        help="a reducer, as in pca or isomap:n_neighbors=10, or an embedding: a path, or obsm:X_umap in AnnData. "
        "Add :nested to a wide one whose first columns serve too, as in obsm:X_pca:nested",
    )
    compare.add_argument("b", metavar="B", help="the other reducer or embedding")
    _sweep_flags(compare, list(OPTIONS.values()))
    _test_flags(compare)
    _result_flags(compare)
    flag = compare.add_argument_group("further questions").add_argument
    flag("--quality", type=float, metavar="X", help="show the first dimension at which the measure reaches this score")

    rank = add("rank", help="rank three or more reducers", epilog=_CANDIDATES)
    rank.add_argument("data", metavar="DATA", help="one data set, or several joined by commas")
    rank.add_argument("reducers", metavar="REDUCER", nargs="+")
    _sweep_flags(rank, [option for option in OPTIONS.values() if option.in_rankings])
    _test_flags(rank, has_direction=False)
    _result_flags(rank)

    _embed_flags(add("embed", help="write one reducer's coordinates to a file", description=_EMBED))

    test = add("test", help="test or rank scores computed elsewhere")
    test.add_argument("file", metavar="SCORES_FILE", help="wide (one column per method) or long (one row per score)")
    test.add_argument("--lower-is-better", action="store_true", help="the scores are errors or losses")
    _reading_flags(test, "the scores", SCORE_OPTIONS)
    _test_flags(test, has_margin=False)
    _result_flags(test, exports=False)

    inspect = add("inspect", help="show how a file is read")
    inspect.add_argument("file", metavar="FILE")
    inspect.add_argument("--json", action="store_true", help="print one JSON object")
    _reading_flags(inspect, "the data", DATA_OPTIONS)

    add("list", help="list the data sets, reducers and measures")
    return parser


def _recommend_flags(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s DATA --for PURPOSE [options]"
    flag = parser.add_argument
    flag("data", metavar="DATA", help="a built-in data set, a file or a folder")
    # The command checks this flag itself, because argparse would not list the purposes when it is missing.
    flag("--for", dest="purpose", help="picture, classify, cluster or search")
    flag("--quality", type=float, metavar="X", help="the score that is good enough (default for a search: 0.9)")
    holdout, about = OPTIONS["holdout"], "the test rows, to classify or search (default: a quarter, at most 2,000)"
    flag("--holdout", type=partial(_parse_value, holdout), metavar=holdout.metavar, help=about)
    flag("--out", metavar="FILE", help=f"write the chosen embedding: {_OUT}")
    flag("--reducers", nargs="+", metavar="REDUCER", help="race only these, as in pca isomap:n_neighbors=10")
    flag("--seed", type=int, default=0, metavar="N", help="every random choice derives from this (default: 0)")
    _result_flags(parser)
    _backend_flags(parser)
    _reading_flags(parser, "the data", DATA_OPTIONS)


def _embed_flags(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument
    flag("data", metavar="DATA", help="a built-in data set, a file or a folder")
    flag("reducer", metavar="REDUCER", help="a reducer, as in pca or isomap:n_neighbors=10")
    flag("--dim", type=int, required=True, metavar="N", help="the number of dimensions to write")
    flag("--out", required=True, metavar="FILE", help=_OUT)
    flag("--apply", metavar="NEW_ROWS", help="fit on DATA, and write the coordinates of this file's rows instead")
    flag("--seed", type=int, default=0, metavar="N", help="the fit's seed derives from this (default: 0)")
    flag("--fit-dim", type=int, metavar="N", help="fit a nested reducer at N, and keep its first --dim columns")
    _reading_flags(parser, "the data", DATA_OPTIONS)


def _sweep_flags(parser: argparse.ArgumentParser, options: list[Option]) -> None:
    sweep, conditions = map(parser.add_argument_group, ("the sweep", "new rows, tuning and distance"))
    flag = sweep.add_argument
    flag("--measure", action="append", metavar="KEY", help="as in trustworthiness:k=5; repeat it for several")
    flag("--dims", metavar="RANGE", help="start:stop[:step] with stop included, or a comma list")
    for option in options:
        group = conditions if option.name in _CONDITIONS else sweep
        _add_option(group, option, None if option.follows_data else option.default)
    _backend_flags(parser)
    _reading_flags(parser, "the data", DATA_OPTIONS)
    _embedding_flags(parser)


def _backend_flags(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument_group("where it runs (the scores are the same)").add_argument
    flag("--jobs", type=int, metavar="N", help="worker processes; by default as many as cores and memory allow")
    flag("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, as in tcp://127.0.0.1:8786")
    flag("--no-cache", dest="cache", action="store_false", help="neither read nor write stored scores")


def _reading_flags(parser: argparse.ArgumentParser, title: str, options: Mapping[str, Option]) -> None:
    contents = parser.add_argument_group(title, _COLUMNS)
    dialect = parser.add_argument_group("how the file was saved (detected unless given)")
    for name, option in options.items():
        _add_option(dialect if name in DIALECT_OPTIONS else contents, option, default=None)


def _add_option(group: Any, option: Option, default: object) -> None:
    flag, about = partial(group.add_argument, dest=option.name, default=default), _help(option)
    if option.default is not None and not option.follows_data and not isinstance(option, Switch):
        about += "; 0 for no limit" if isinstance(option, WholeNumber) and option.allows_none else ""
        about += f" (default: {option.format(option.default)})"
    if isinstance(option, Switch):
        may_be_on = option.default or option.follows_data
        flag(option.flag, action=argparse.BooleanOptionalAction if may_be_on else "store_true", help=about)
    elif isinstance(option, Way):
        flag(option.flag, choices=option.choices, help=about)
    elif isinstance(option, Words):
        flag(option.flag, action="append", metavar=option.metavar, help=about)
    elif isinstance(option, Names) and option.is_split_later:
        about += "; repeat it for names that hold a comma"
        flag(option.flag, action="append", default=[], metavar=option.metavar, help=about)
    else:
        flag(option.flag, type=partial(_parse_value, option), metavar=option.metavar, help=about)
    if _may_be_absent(option):
        flag(negated(option.flag), action="store_const", const=False, help=f"there is no {option.label.lower()}")


def _help(option: Option) -> str:
    return (option.help[0].lower() + option.help[1:].rstrip(".")).replace("%", "%%")


def _parse_value(option: Option, text: str) -> Any:
    try:
        return option.parse_flag(text)
    except DrCoreError as error:
        # argparse replaces the message of any other ValueError with its own.
        raise argparse.ArgumentTypeError(str(error)) from error


def given(flags: argparse.Namespace, options: Mapping[str, Option]) -> dict[str, Any]:
    """Return the values of these options. A repeatable flag that is given once may hold a list with commas."""
    values = {name: getattr(flags, name) for name in options}
    for name, option in options.items():
        if isinstance(option, Names) and option.is_split_later and len(values[name]) < 2:
            values[name] = next(iter(values[name]), None)
    return values


def _embedding_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("embeddings from files", _EMBEDDING_FILES)
    for name, option in EMBEDDING_OPTIONS.items():
        flag = partial(group.add_argument, dest=name, default=[])
        flag(option.flag, action="append", metavar=option.metavar, help=_help(option))
        if _may_be_absent(option):
            flag(negated(option.flag), action="append_const", const=False, help="there is no such column")


def spell(name: str, value: object) -> str:
    """Write an option that a message names as the command's flag."""
    option = READING_OPTIONS[name]
    if name == "label" and value is ...:  # to have no label is always an answer
        return f"{option.flag} or {negated(option.flag)}"
    return shlex.join(flag_words(option, value)) or f"leave out {option.flag}"


def spelled(error: Exception) -> str:
    return error.spelled(spell) if isinstance(error, Question) else str(error)


def _may_be_absent(option: Option) -> bool:
    return isinstance(option, Line) or (isinstance(option, Column) and option.may_be_absent)


def _test_flags(parser: argparse.ArgumentParser, has_direction: bool = True, has_margin: bool = True) -> None:
    flag = parser.add_argument_group("the test").add_argument
    if has_direction:
        flag(
            "--alternative",
            choices=ALTERNATIVES,
            default="greater",
            help="of the signed-rank test; greater (the default): B scores higher",
        )
        flag("--method", choices=METHODS, default="exact", help="normal is the lecture's formula")
    flag("--alpha", type=float, default=0.05, metavar="P", help="the significance level (default: 0.05)")
    if has_margin:
        about = f"differences up to this count as equal (default: {DEFAULT_MARGIN})"
        flag("--margin", type=float, default=DEFAULT_MARGIN, metavar="X", help=about)


def _result_flags(parser: argparse.ArgumentParser, exports: bool = True) -> None:
    flag = parser.add_argument_group("the result").add_argument
    flag("--details", action="store_true", help="also print the figures behind the verdict")
    flag("--json", action="store_true", help="print the result as one JSON object")
    flag("--save", metavar="FILE", help="also write the result to this file, as JSON")
    if exports:
        about = "also write a table (.csv, .tex), a report (.html) or a figure (.svg, .png, .pdf)"
        flag("--export", metavar="FILE", help=about)

"""The Python code and the command that repeat a comparison."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import Any

from dr_core.choices import key_of
from dr_core.datasets.embeddings import NESTED
from dr_core.datasets.options import BUILTIN_OPTIONS, EMBEDDING_OPTIONS, FILE_OPTIONS, flag_words, negated
from dr_core.measures.table import MEASURES
from dr_core.options import FROM_PYTHON, STORED, Switch, format_dims, held_out_file
from dr_core.reducers.table import REDUCERS
from dr_core.request import OPTIONS
from dr_core.results.comparison import Comparison
from dr_core.results.curves import Curves

# Only embeddings from a single file are named with a file's ending. Arrays carry the name that the user gave them.
_ONE_FILE = re.compile(r"file:(.+\.[A-Za-z]\w*)")
# An entry that stands on both sides is numbered.
_STORED_KEY = re.compile(rf"file:({STORED}.+?)( \(\d+\))?")
_BARE_WORD = re.compile(r"[\w@+=:,./-]+", re.ASCII)
_SPECIAL_IN_DOUBLE_QUOTES = re.compile(r'["$`!\n]|\\(\\|$)')


def _changed_test_settings(result: Comparison) -> dict[str, Any]:
    defaults = {field.name: field.default for field in fields(result) if field.default is not MISSING}
    return {name: getattr(result, name) for name, default in defaults.items() if getattr(result, name) != default}


def _file_of(reducer: str) -> str | None:
    match = _ONE_FILE.fullmatch(reducer)
    return match[1] if match and not _STORED_KEY.fullmatch(reducer) else None


def _side_in_words(curves: Curves, index: int) -> str | None:
    """Return the side as the command takes it, or None if it exists only in Python."""
    text = curves.request.reducers[index]
    if not curves.is_fixed(index):
        return text if key_of(text) in REDUCERS else None
    stored = _STORED_KEY.fullmatch(text)
    name = stored[1] if stored else _file_of(text)
    return name and name + (NESTED if curves.nested[index] else "")


def _measures(curves: Curves) -> list[str]:
    """List the measures with the one that chose the settings first, so that a rerun chooses the same settings."""
    measures = list(curves.request.measures)
    return [measures.pop(curves.tuning.measure_index if curves.tuning else 0), *measures]


def python_code(result: Comparison) -> str:
    """A result does not hold the user's own objects, so the code starts with a line to fill in for each."""
    request, source = result.curves.request, result.curves.data.source
    blanks = []

    def blank(variable: str, what: str) -> str:
        blanks.append(f"{variable} = ...  # Fill in {what}.")
        return variable

    def reducer_code(index: int, variable: str) -> str:
        text, is_nested = request.reducers[index], result.curves.nested[index]
        if file := _file_of(text):
            values = f"Path({file!r})"
        elif words := _side_in_words(result.curves, index):
            return repr(words)
        elif not result.curves.is_fixed(index):
            tuning = result.curves.tuning
            has_grid = tuning and any(trial.reducer_index == index for trial in tuning.trials)
            return blank(variable, f"your {'CustomReducer with its grid' if has_grid else 'transformer'}, {text!r}")
        else:
            several = "" if is_nested else ", a dict from dimension to array,"
            values = blank(variable, f"the embedding {text.removeprefix('file:')!r}: an array{several} or a Path")
        options = ({"nested": True} if is_nested else {}) | _embedding_options(result.curves, index)
        return f"dr_core.Embedding({values}{_keywords(options)})" if options else values

    if source:
        loading = _loading(repr(source.key), source.options)
    elif (options := result.curves.data.options_in_memory) is not None:
        loading = _loading(blank("table", f"the DataFrame or AnnData, {result.curves.data.name!r}"), options)
    elif any(map(_STORED_KEY.fullmatch, request.reducers)):
        loading = blank("cells", f"the data with its obsm entries, {result.curves.data.name!r}, as you gave it")
    else:
        rows = blank("X", f"the {result.curves.data.n_rows:,} rows of {result.curves.data.name!r}")
        labels = blank("y", "their labels, or None")
        groups = f", group_by={blank('groups', 'the group of each row')}" if result.curves.data.n_groups else ""
        loading = f"dr_core.Dataset({rows}, labels={labels}{groups})"
    sides = [reducer_code(0, "reducer_a"), reducer_code(1, "reducer_b")]
    measures = [
        repr(text) if key_of(text) in MEASURES else blank(f"measure_{number}", f"your function, {text!r}")
        for number, text in enumerate(_measures(result.curves), 1)
    ]
    measure = measures[0] if len(measures) == 1 else f"[{', '.join(measures)}]"
    keywords = {"dims": format_dims(request.dims), **_options(result.curves), **_changed_test_settings(result)}
    codes = {name: repr(value) for name, value in keywords.items()}
    if new_rows_file := held_out_file(request.holdout):
        codes["holdout"] = f"Path({new_rows_file!r})"
    elif request.holdout == FROM_PYTHON:
        codes["holdout"] = blank("new_rows", "the held-out rows: a Dataset, an array or a list of texts")
    named = [f"{name}={code}" for name, code in codes.items()]
    arguments = ", ".join(["data", *sides, f"measure={measure}", *named])
    paragraphs = [
        "from pathlib import Path" if new_rows_file or any(map(_file_of, request.reducers)) else "",
        "import dr_core",
        "\n".join(blanks),
        f"data = {loading}\nresult = dr_core.compare({arguments})\nprint(result.summary())",
    ]
    return "\n\n".join(filter(None, paragraphs))


def _loading(source: str, options: Mapping[str, Any]) -> str:
    return f"dr_core.load_dataset({source}{_keywords(options)})"


def _keywords(options: Mapping[str, Any]) -> str:
    return "".join(f", {name}={value!r}" for name, value in options.items() if name.isidentifier())


def _embedding_options(curves: Curves, index: int) -> dict[str, Any]:
    return curves.embedding_options[index] if curves.embedding_options else {}


def command_line(result: Comparison) -> str | None:
    """Return the command that repeats the run, or None if the run used objects that exist only in Python."""
    request, source = result.curves.request, result.curves.data.source
    sides = [side for index in (0, 1) if (side := _side_in_words(result.curves, index))]
    if not source or len(sides) < 2 or not all(key_of(text) in MEASURES for text in request.measures):
        return None
    if request.holdout == FROM_PYTHON:
        return None
    words = ["dr-core", "compare", source.key, *sides]
    for measure in _measures(result.curves):
        words += _flag_with_value("--measure", measure)
    words += ["--dims", format_dims(request.dims)]
    declared = FILE_OPTIONS | BUILTIN_OPTIONS
    for name, value in source.options.items():
        words += flag_words(declared[name], value) if name in declared else []  # a saved result may hold any name
    words += _embedding_flags(result.curves)
    for name, value in _options(result.curves).items():
        option = OPTIONS[name]
        if isinstance(option, Switch):
            words.append(option.flag if value else negated(option.flag))
        else:
            words += _flag_with_value(option.flag, option.format_flag(value))
    for name, value in _changed_test_settings(result).items():
        words += _flag_with_value(f"--{name}", str(value))
    return " ".join(map(_quoted, words))


def _options(curves: Curves) -> dict[str, Any]:
    """List the options to write out. The metric's default can follow a user's table, so it is then written too."""
    may_follow_data = curves.data.kind == "table" and not (curves.data.source and curves.data.source.builtin)
    return curves.request.changed_options | ({"metric": curves.request.metric} if may_follow_data else {})


def _quoted(word: str) -> str:
    """cmd.exe knows double quotes only. A word that a POSIX shell would change inside those gets single ones."""
    if _BARE_WORD.fullmatch(word):
        return word
    return shlex.quote(word) if _SPECIAL_IN_DOUBLE_QUOTES.search(word) else f'"{word}"'


def _embedding_flags(curves: Curves) -> list[str]:
    """Each flag is given once for each file. An empty value leaves the option to be detected."""
    files = [_embedding_options(curves, index) for index in (0, 1) if _file_of(curves.request.reducers[index])]
    words = []
    for name, option in EMBEDDING_OPTIONS.items():
        for options in files if any(name in options for options in files) else ():
            value = options.get(name, "")
            words += flag_words(option, ",".join(map(str, value)) if isinstance(value, list) else value)
    return words


def _flag_with_value(flag: str, text: str) -> list[str]:
    """A value that starts with a dash is joined to its flag, or it would be read as another flag."""
    return [f"{flag}={text}"] if text.startswith("-") else [flag, text]

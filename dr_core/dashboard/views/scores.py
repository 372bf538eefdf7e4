"""The test or the ranking, on scores computed elsewhere."""

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from dr_core.dashboard.markdown import POP_OVER, escape_markdown, table
from dr_core.dashboard.server.limits import upload_limits
from dr_core.dashboard.session import address
from dr_core.dashboard.session.background import Form
from dr_core.dashboard.session.viewer import current_viewer
from dr_core.dashboard.streamlit_internals import Container
from dr_core.dashboard.widgets import basics, controls, file_options, outline, sharing, uploads
from dr_core.dashboard.widgets.frame import errors_shown, page
from dr_core.datasets.options import DIALECT_OPTIONS, SCORE_OPTIONS, checked
from dr_core.datasets.readers.table import Upload
from dr_core.datasets.scores.cells import Sheet, read_sheet
from dr_core.datasets.scores.loading import arrange_scores
from dr_core.errors import DrCoreError, Question
from dr_core.examples.recordings import recorded
from dr_core.report.outline import outline_of
from dr_core.report.tables import formatted_scores, to_csv
from dr_core.results.own_scores import OwnScores
from dr_core.stats import ALTERNATIVES
from dr_core.writing import to_json

_FORM = Form("scores")
_OWN = "private"  # all that the address says of the viewer's own scores
_ALPHA_RANGE = (1e-9, 0.5)
_COLUMN_OPTIONS = [SCORE_OPTIONS[name] for name in ("method_column", "unit_column", "score_column")]
_OTHER_OPTIONS = [SCORE_OPTIONS[name] for name in ("methods_in", "keep", "ignore")]


def show() -> None:
    with page("Your scores"):
        # The controls come right under the answer, so that they are in view when it is a question.
        answer, reading = st.container(), st.container()
        viewer = current_viewer()
        with answer, errors_shown():
            with st.sidebar:
                if saved := viewer.saved_test:
                    st.caption(escape_markdown(f"Showing the saved test {saved.file_name}"))
                    st.button("Close it", on_click=setattr, args=(viewer, "saved_test", None), width="stretch")
                    address.keep("scores", _OWN)
                    result = _ask_test(saved.result, _FORM.within(saved.identity))
                else:
                    result = _ask_test_in_address(OwnScores(_read(_ask_file(answer), reading)))
            _draw(result)
        with st.sidebar:
            sharing.opening_section(viewer, "Your scores")


def _ask_test_in_address(usual: OwnScores) -> OwnScores:
    start = replace(
        usual,
        higher_is_better=not address.read("lower", False),
        alternative=address.read("alternative", usual.alternative, ALTERNATIVES),
        alpha=address.read("alpha", usual.alpha, between=_ALPHA_RANGE),
    )
    result = _ask_test(start, address.fresh_form("scores"))
    address.keep("lower", not result.higher_is_better, False)
    address.keep("alpha", result.alpha, usual.alpha)
    if len(result.names) == 2:
        address.keep("alternative", result.alternative, usual.alternative)
    return result


def _ask_test(start: OwnScores, form: Form) -> OwnScores:
    is_lower_better = st.checkbox("Lower is better", not start.higher_is_better, **form("lower"))
    alternative, alpha = controls.pick_test(start.alternative if len(start.names) == 2 else None, start.alpha, form)
    return replace(start, higher_is_better=not is_lower_better, alternative=alternative, alpha=alpha)


def _ask_file(answer: Container) -> uploads.OwnFile:
    about = "Wide, with one column or one row per method, or long, with one row per score. Markdown is read too."
    example = to_csv(recorded("clear_win").scores.round(4))
    pasted = st.text_area("Paste scores", example, height=200, max_chars=1_000_000, help=about, **_FORM("pasted"))
    file = uploads.ask_file("Or upload them", "scores", about)
    is_own = bool(file) or pasted != example
    if address.was_in_link("scores") and not is_own:
        answer.warning("This page showed pasted or uploaded scores, which a link does not hold. These are an example.")
    elif not is_own:
        answer.caption("Test scores that you computed elsewhere. These are an example: paste yours in the settings.")
    address.keep("scores", _OWN if is_own else None)
    if file and pasted.strip() and pasted != example:
        st.warning("The file is used, and the pasted scores are not. Remove the file to use them.")
    if not file:
        if not pasted.strip():
            raise DrCoreError("Paste scores in the settings, or upload a file of them.")
        file = uploads.OwnFile(Upload("pasted.csv", pasted.encode(errors="replace")), "pasted")
    return file


def _read(file: uploads.OwnFile, place: Container) -> pd.DataFrame:
    form = _FORM.within(file.identity)
    with st.popover(POP_OVER, width="stretch"):
        for option in DIALECT_OPTIONS.values():
            file_options.draw(option, form)
    dialect = checked(file_options.chosen(DIALECT_OPTIONS, form), SCORE_OPTIONS, "The page")
    sheet = file.once("scores", dialect, lambda: read_sheet(file.upload, dialect, upload_limits()))
    # A question may be about a name that is in no single cell, such as ‘iris / 2’. The controls then offer it too.
    asked = st.session_state.setdefault(f"asked:{hash(file.upload)}", [])
    names = [*asked, *sheet.names]
    columns = list(sheet.cells.columns)
    choices = file_options.chosen({option.name: option for option in _COLUMN_OPTIONS}, form, columns)
    choices |= file_options.chosen({option.name: option for option in _OTHER_OPTIONS}, form, names)
    try:
        return _ask_methods(file, sheet, dialect | choices, form)
    except Question as question:
        if isinstance(name := question.options.get("keep"), str) and name not in names:
            asked.append(name)
            names.insert(0, name)
        raise
    finally:
        with place, st.container(border=True):
            st.markdown("**How the table is read**")
            file_options.draw_in_a_row(_COLUMN_OPTIONS, form, columns)
            file_options.draw_in_a_row(_OTHER_OPTIONS, form, names)


def _ask_methods(file: uploads.OwnFile, sheet: Sheet, choices: dict[str, Any], form: Form) -> pd.DataFrame:
    def arranged(stage: str, methods: list[str]) -> pd.DataFrame:
        options = checked(choices | {"methods": methods}, SCORE_OPTIONS, "The page")
        return file.once(stage, options, lambda: arrange_scores(sheet, options))

    try:
        offered = list(arranged("all", []).columns)
    except DrCoreError:
        offered = sheet.names  # picking the methods may answer the question
    file_options.draw(SCORE_OPTIONS["methods"], form, offered)
    methods = form.value("methods") or []
    return arranged("picked", methods) if len(methods) > 1 else arranged("all", [])


def _draw(result: OwnScores) -> None:
    found = outline_of(result)
    basics.headline(found.headline, found.caveat)
    basics.compared(found.compared)
    basics.lecture_test(found.lecture)
    outline.body(found, result)
    with st.expander("Scores as they were read"):
        table(formatted_scores(result.scores.head(outline.MOST_ROWS_SHOWN)))
    with st.container(horizontal=True):
        st.download_button("Scores (CSV)", to_csv(result.scores), "scores.csv", on_click="ignore")
        st.download_button("Result (JSON)", to_json(result.to_dict()), "test.json", on_click="ignore")

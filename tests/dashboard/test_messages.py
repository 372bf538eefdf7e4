"""Messages on the pages name controls, and never flags."""

import pytest

from dr_core.dashboard.markdown import escape_markdown, message_markdown
from dr_core.errors import DrCoreError, Question


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ({"label": ..., "ignore": ...}, "“Label column” or “Leave out”"),
        ({"na": ["-999"]}, "“How it was saved → Further words for missing: -999”"),
        ({"missing": "impute"}, "“Rows with missing values: Impute the median”"),
        ({"id": False}, "“ID column: (no ID column)”"),
        ({"layer": ..., "obsm": ...}, "“Matrix”"),
    ],
)
def test_a_question_names_its_controls(options, shown):
    assert message_markdown(Question("Choose.", **options)) == f"Choose ({shown})."


def test_users_text_stays():
    assert message_markdown(DrCoreError("No column --label")) == "No column ` --label `"


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("Try continuity:k=10.", "Try ` continuity:k=10 `."),
        ("Is it a*b, or a|b?", "Is it ` a*b `, or ` a|b `?"),
        ("obsm:X_pca: too wide", "` obsm:X_pca `: too wide"),
        ("1. A list? No.", "` 1. ` A list? No."),
        ("A fence: ``.", "A fence: ``` `` ```."),
    ],
)
def test_closing_punctuation_stays_outside_a_code_span(text, markdown):
    assert escape_markdown(text) == markdown

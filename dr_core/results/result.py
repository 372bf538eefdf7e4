"""What the kinds of result have in common.

Results lie below the report, so they import it only inside the methods that describe them.
"""

from dataclasses import replace
from os import PathLike
from typing import Any

from dr_core.errors import printable
from dr_core.writing import to_json, write_file


class Result:
    """A comparison, a ranking, a recommendation, or a test of the user's own scores."""

    def summary(self: Any, details: bool = False) -> str:
        """Describe the result in plain text, as the command prints it.

        Parameters
        ----------
        details : bool, default False
            Also give the figures behind the verdict: the tests, the effect sizes and any tuning trials.

        Returns
        -------
        str
            The verdict, what was compared, the scores and the notes.
        """
        from dr_core.report.outline import summary

        return summary(self, details)

    def save(self: Any, path: str | PathLike[str]) -> None:
        """Write the result as JSON, which ``load_result`` and the dashboard can open.

        Parameters
        ----------
        path : str or path-like
            The file to write. An existing file is replaced.
        """
        write_file(path, to_json(self.to_dict()).encode())


class RunResult(Result):
    """A result for which reducers were run: a comparison, a ranking or a recommendation."""

    def __repr__(self: Any) -> str:
        from dr_core.report.outline import outline_of

        return printable(f"<{type(self).__name__}: {outline_of(self).verdict}>")

    def _repr_html_(self: Any) -> str:
        from dr_core.report.documents import notebook_html

        return notebook_html(self)

    def export(self: Any, path: str | PathLike[str]) -> None:
        """Write a table, a report or a figure, chosen by the file's ending.

        Parameters
        ----------
        path : str or path-like
            ``.csv`` and ``.tex`` give the table of scores, ``.html`` the whole report, and ``.svg``, ``.png`` and
            ``.pdf`` the figure. An existing file is replaced.
        """
        from dr_core.report.documents import export_ending, exported

        write_file(path, exported(self, export_ending(path)))

    @property
    def notes(self: Any) -> list[str]:
        """What was done to the data, and any warning or failure."""
        return [note.text for note in self.all_notes]


class SweepResult(RunResult):
    """A comparison or a ranking. Its ``runs`` hold the curves of each data set."""

    def methods(self: Any) -> str:
        """Write a methods paragraph for a paper.

        Returns
        -------
        str
            The data with its source and preparation, every setting of the reducers and measures with their
            citations, the tests and their outcomes, the versions and the seed.
        """
        from dr_core.report.methods import methods_paragraph

        return methods_paragraph(self)

    def _with(self: Any, **settings: object) -> Any:
        """Return a copy with these settings. One that is None stays as it was."""
        return replace(self, **{name: value for name, value in settings.items() if value is not None})

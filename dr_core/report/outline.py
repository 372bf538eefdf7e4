"""What is said about a result, and in which order.

The terminal, the notebook, the report, the LaTeX caption and the pages only render this outline. All of its text is
plain, and each renderer escapes it in its own way.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

import pandas as pd

from dr_core.report import conditions, recommendation, sentences, standings, tables, verdict
from dr_core.report.sentences import listed, paragraphs
from dr_core.report.tables import tabulated
from dr_core.results.own_scores import OwnScores
from dr_core.stats.friedman import RankResult
from dr_core.stats.signed_rank import SignedRankResult

_MORE = "For the evidence, add --details (details=True in Python)."


if TYPE_CHECKING:  # these load the reducers, which a test of a user's own scores does without
    from dr_core.results.comparison import Comparison
    from dr_core.results.ranking import Ranking
    from dr_core.results.recommendation import Recommendation

    AnyResult: TypeAlias = Comparison | Ranking | Recommendation | OwnScores

ChartName: TypeAlias = Literal["curves", "difference", "band", "ranks", "race", "own scores"]


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Code(Paragraph):
    """A line of Python to copy."""


@dataclass(frozen=True, eq=False)
class Table:
    name: Literal["scores", "leaderboard", "pairs", "trials", "measures", "times", "candidates"]
    frame: pd.DataFrame  # its index is the first column


@dataclass(frozen=True)
class Figure:
    """A chart by its name. ``figures.curves.figures_of(result, name)`` draws it, and a terminal leaves it out."""

    name: ChartName
    description: str


Block: TypeAlias = Paragraph | Table | Figure


@dataclass(frozen=True)
class Section:
    name: Literal["confirmation", "test", "tuning", "measures", "times", "scores", "candidates"]
    title: str
    blocks: tuple[Block, ...]


@dataclass(frozen=True)
class LectureTest:
    """The signed-rank test. Its p-value is the only one of a comparison outside the details."""

    title: str
    null: str
    alternative: str
    statistic: str
    p_value: str
    decision: str
    alpha: float
    remark: str  # why it disagrees with the verdict, or why it is no verdict; often empty

    @property
    def lines(self) -> list[str]:
        hypotheses = f"{self.title}. H₀: {self.null}. H₁: {self.alternative}."
        numbers = f"W = {self.statistic}, p = {self.p_value}. {self.decision} at alpha = {self.alpha:g}."
        return [hypotheses, numbers, self.remark] if self.remark else [hypotheses, numbers]


@dataclass(frozen=True, kw_only=True)
class Outline:
    headline: str
    caveat: str  # what must be read with the headline, such as why there is no verdict; often empty
    compared: str
    lecture: LectureTest | None = None
    body: tuple[Block, ...]
    notes: tuple[str, ...]
    details: tuple[Section, ...]

    @property
    def verdict(self) -> str:
        """The first line. A page may set the headline in large type, with the caveat right under it."""
        return sentences.in_a_row(self.headline, self.caveat)


def outline_of(result: AnyResult, quality: float | None = None) -> Outline:
    """With ``quality``, a comparison also says at which dimension each reducer first reaches that score."""
    if isinstance(result, OwnScores):
        return _own_scores(result)
    from dr_core.results.ranking import Ranking
    from dr_core.results.recommendation import Recommendation

    if isinstance(result, Recommendation):
        return _recommendation(result)
    return _ranking(result) if isinstance(result, Ranking) else _comparison(result, quality)


def _comparison(result: Comparison, quality: float | None) -> Outline:
    curves, scores = result.curves, tables.score_table(result)
    if curves.tuning:  # the columns' keys hold the settings as given, which were not those scored
        scores = scores.set_axis([*curves.reducer_labels, scores.columns[-1]], axis="columns")
    headline, caveat = verdict.of_comparison(result)
    lecture, details = None, []
    if found := result.confirmation:
        blocks = _blocks(
            conditions.procedure(found, curves),
            conditions.figures_line(found, curves),
            verdict.leads(found, curves) if len(curves.dims) > 1 else "",
            Figure("band", "The difference on halves of the rows, with its simultaneous band"),
            conditions.limits(curves),
        )
        details.append(Section("confirmation", "The confirmation", blocks))
    if len(curves.dims) > 1:
        lecture = _lecture_test(verdict.LECTURE_TEST, result.test, curves.reducer_names, verdict.remark(result))
        difference = Figure("difference", "B's score minus A's at each dimension")
        blocks = _blocks(*sentences.test_details(result.test), difference, sentences.SCOPE)
        details.append(Section("test", "The lecture's test", blocks))
    details += _tuning(result)
    if len(curves.measure_labels) > 1:
        about = "These come from the same fits. They are exploratory, and not corrected for the many looks."
        blocks = _blocks(Table("measures", tables.robustness_table(result)), about)
        details.append(Section("measures", "Other measures", blocks))
    details.append(Section("times", "Time to fit", (Table("times", tables.times_table(curves)),)))
    return Outline(
        headline=headline,
        caveat=sentences.in_a_row(caveat, *_first_line_notes(result)),
        compared=conditions.compared_line([curves]),
        lecture=lecture,
        body=_blocks(
            Figure("curves", "Both reducers' scores at each dimension"),
            Table("scores", scores if result.baselines is None else scores.join(result.baselines)),
            sentences.in_a_row(conditions.change_of_leader([curves]), sentences.other_measures(curves)),
            "" if quality is None else sentences.first_to_reach(result, quality),
        ),
        notes=_other_notes(result),
        details=tuple(details),
    )


def _ranking(result: Ranking) -> Outline:
    test, first = result.test, result.curves[0]
    headline, caveat = verdict.of_ranking(result)
    curves = Figure("curves", "Every reducer's score at each dimension")
    scores = Table("scores", result.scores.set_axis(list(result.reducer_names), axis="columns"))
    body, details = _blocks(curves, scores), []
    if len(result.curves) == 1 and result.confirmation is not None:
        found = standings.longest_confirmation(result)
        pairs = Table("pairs", standings.confirmation_table(result, result.confirmation))
        blocks = _blocks(conditions.procedure(found, first), pairs, conditions.limits(first))
        details.append(Section("confirmation", "The confirmation of every pair", blocks))
    if test:
        names = standings.names_of(result)
        leaderboard = Table("leaderboard", standings.leaderboard(result))
        if len(result.curves) > 1:
            body = (*_ranks(test, result.unit), leaderboard, *body)
            details.append(_pairs(test, names))
        else:
            body = (leaderboard, *body)
            details += [_friedman_over_dimensions(test, names)] if len(first.dims) > 1 else []
    return Outline(
        headline=headline,
        caveat=sentences.in_a_row(caveat, *_first_line_notes(result)),
        compared=conditions.compared_line(result.curves),
        body=_blocks(*body, conditions.change_of_leader(result.curves)),
        notes=_other_notes(result),
        details=(*details, *_tuning(result)),
    )


def _recommendation(result: Recommendation) -> Outline:
    race = Figure("race", "The race's last round. The first line's score is from a separate test, so it can differ.")
    uses = (recommendation.reducer_code(result), recommendation.faiss_code(result))
    about = (
        "Each candidate has its best score in the last round that it reached. These scores made the choice, so the "
        "best of them are too high. Scores on different numbers of rows cannot be compared."
    )
    candidates = _blocks(Table("candidates", recommendation.candidates_table(result)), about)
    return Outline(
        headline=recommendation.headline(result),
        caveat=recommendation.caveat(result),
        compared=conditions.recommended_line(result),
        body=_blocks(
            race, recommendation.beside(result), *(part for text, code in uses for part in (text, code and Code(code)))
        ),
        notes=tuple(result.notes),
        details=(Section("candidates", "The candidates", candidates),),
    )


def _first_line_notes(result: Comparison | Ranking) -> list[str]:
    return [note.text for note in result.all_notes if note.kind in ("range", "batch effect")]


def _other_notes(result: Comparison | Ranking) -> tuple[str, ...]:
    return tuple(text for text in result.notes if text not in _first_line_notes(result))


def _own_scores(result: OwnScores) -> Outline:
    test, names = result.test, {name: name for name in result.names}
    headline, caveat = verdict.of_own_scores(result)
    lecture, body = None, _blocks(Figure("own scores", "Each method's scores"))
    if isinstance(test, SignedRankResult):
        title = verdict.LECTURE_TEST if result.is_by_dimension else "The signed-rank test"
        lecture = _lecture_test(title, test, tuple(result.names), "")
        details = Section("test", "The signed-rank test", _blocks(*sentences.test_details(test)))
    elif result.is_by_dimension:
        body = (Table("leaderboard", standings.mean_scores_table(test, result.higher_is_better)), *body)
        details = _friedman_over_dimensions(test, names)
    else:
        body = (*_ranks(test, result.unit), Table("leaderboard", standings.ranks_table(test, names)), *body)
        details = _pairs(test, names)
    return Outline(
        headline=headline,
        caveat=caveat,
        compared=conditions.own_scores_line(result),
        lecture=lecture,
        body=body,
        notes=tuple(result.notes),
        details=(details,),
    )


def _lecture_test(title: str, test: SignedRankResult, names: tuple[str, ...], remark: str) -> LectureTest:
    null, alternative = sentences.hypotheses(test.alternative, *names)
    statistic, p_value = sentences.rank_sum(test.statistic), sentences.p_text(test.p_value)
    return LectureTest(title, null, alternative, statistic, p_value, sentences.decision(test), test.alpha, remark)


def _ranks(test: RankResult, unit: str) -> tuple[Block, ...]:
    return _blocks(
        standings.friedman_line(test),
        standings.too_few_units(test.n, len(test.names), test.alpha, unit) or "",
        Figure("ranks", f"The critical-difference diagram. {standings.DIAGRAM_KEY}"),
    )


def _pairs(test: RankResult, names: standings.Names) -> Section:
    return Section("test", "Every pair, with Holm's correction", (Table("pairs", standings.pairs_table(test, names)),))


def _friedman_over_dimensions(test: RankResult, names: standings.Names) -> Section:
    blocks = _blocks(standings.DIMENSION_CAVEAT, standings.friedman_line(test), *_pairs(test, names).blocks)
    return Section("test", "Friedman's test over the dimensions", blocks)


def _tuning(result: Comparison | Ranking) -> list[Section]:
    if lines := conditions.tuning_lines(result.runs):
        return [Section("tuning", "Tuning", _blocks(*lines, Table("trials", conditions.trials_table(result))))]
    return []


def _blocks(*parts: str | Block) -> tuple[Block, ...]:
    """A text becomes a paragraph, and an empty one is left out."""
    return tuple(Paragraph(part) if isinstance(part, str) else part for part in parts if part)


def summary(result: AnyResult, details: bool = False, quality: float | None = None) -> str:
    """Render the outline for a terminal."""
    outline = outline_of(result, quality)
    sections = [
        part
        for section in outline.details
        for part in (f"{section.title}\n{'-' * len(section.title)}", *map(_block_text, section.blocks))
    ]
    return paragraphs(
        f"{outline.verdict}\n{outline.compared}",
        "\n".join(outline.lecture.lines) if outline.lecture else "",
        *map(_block_text, outline.body),
        listed("Notes", outline.notes),
        *(sections if details or not sections else [_MORE]),
    )


def _block_text(block: Block) -> str:
    if isinstance(block, Table):
        return tabulated(block.frame)
    return block.text if isinstance(block, Paragraph) else ""

"""What to compute, as plain values. Every option is declared here and nowhere else."""

from dataclasses import dataclass, fields, replace
from typing import Any

from dr_core.choices import MAX_CANDIDATES
from dr_core.options import HeldOutRows, OneOf, Option, Switch, WholeNumber, read_dims

DEFAULT_SCORE_ROWS = 2000


@dataclass(frozen=True)
class Request:
    """Everything but the data that decides the scores. The first measure is the one that is tested."""

    reducers: tuple[str, ...]
    measures: tuple[str, ...]
    dims: tuple[int, ...]
    seed: int = WholeNumber(default=0, low=0, label="Seed", help="Every random choice derives from it.").as_field()
    score_rows: int | None = WholeNumber(
        default=DEFAULT_SCORE_ROWS,
        low=10,
        allows_none=True,
        label="Rows to score",
        help="Measures of neighbours and distances score a sample of this size. Neighbours are found among all rows.",
    ).as_field()
    confirm: bool = Switch(
        default=True,
        label="Confirm",
        help="Test on split halves whether the result holds on new data. Without it there is no verdict.",
        in_links=False,  # the pages run it as a job of its own, so that the curves come first
    ).as_field()
    baselines: bool = Switch(
        label="Baselines", help="Also score the unreduced data and chance.", in_rankings=False
    ).as_field()
    robustness: bool = Switch(
        label="Other measures", help="Also score the same fits by other measures and other k.", in_rankings=False
    ).as_field()
    holdout: float | str | None = HeldOutRows(
        default=None,
        metavar="SHARE|FILE|official",
        label="Held-out rows",
        help="Score on rows that nothing was fitted on: a share such as 0.25, new rows, or the official test rows.",
    ).as_field()
    tune: int | None = WholeNumber(
        default=None,
        low=1,
        high=MAX_CANDIDATES,
        allows_none=True,
        label="Settings to try",
        help="Try this many settings for each reducer, the given ones among them, and score the best.",
    ).as_field()
    metric: str = OneOf(
        default="euclidean",
        choices=("euclidean", "cosine"),
        metavar="euclidean|cosine",
        label="Distance",
        help="How measures compare rows, in the data and in the embedding. By default, cosine for rows of length 1.",
        follows_data=True,
    ).as_field()
    splits: int | None = WholeNumber(
        default=None,
        low=5,
        high=50,
        allows_none=True,
        label="Splits of the confirmation",
        help="Halve the rows exactly this often. By default the confirmation takes as many splits as it needs.",
    ).as_field()

    def __post_init__(self) -> None:
        checked = {"reducers": tuple(self.reducers), "measures": tuple(self.measures), "dims": read_dims(self.dims)}
        checked |= {name: option.check(getattr(self, name)) for name, option in OPTIONS.items()}
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def changed_options(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        return {name: getattr(self, name) for name, option in OPTIONS.items() if getattr(self, name) != option.default}


OPTIONS: dict[str, Option] = {
    field.name: replace(field.metadata["option"], name=field.name) for field in fields(Request) if field.metadata
}

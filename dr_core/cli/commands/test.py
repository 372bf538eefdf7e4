"""``dr-core test``: test or rank scores computed elsewhere."""

from argparse import Namespace

from dr_core.cli.output import check_destination, deliver
from dr_core.datasets.files import DIALECT_OPTIONS
from dr_core.datasets.scores.loading import load_scores
from dr_core.results.own_scores import OwnScores


def run(options: Namespace) -> None:
    check_destination(options.save, [options.file])
    names = ("method_column", "unit_column", "score_column", "methods_in", *DIALECT_OPTIONS)
    given = {name: getattr(options, name) for name in names}
    for name in ("methods", "keep", "ignore"):  # a flag that is given once may hold a list
        values = getattr(options, name)
        given[name] = values[0] if len(values) == 1 else values
    scores = load_scores(options.file, **given)
    result = OwnScores(scores, not options.lower_is_better, options.alternative, options.alpha, options.method)
    deliver(result, lambda: result.summary(options.details), options)

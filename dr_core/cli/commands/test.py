"""``dr-core test``: test or rank scores computed elsewhere."""

from argparse import Namespace

from dr_core.cli.arguments import given
from dr_core.cli.output import check_destination, deliver
from dr_core.datasets.options import SCORE_OPTIONS
from dr_core.datasets.scores.loading import load_scores
from dr_core.results.own_scores import OwnScores


def run(options: Namespace) -> None:
    check_destination(options.save, [options.file])
    scores = load_scores(options.file, **given(options, SCORE_OPTIONS))
    result = OwnScores(scores, not options.lower_is_better, options.alternative, options.alpha, options.method)
    deliver(result, lambda: result.summary(options.details), options)

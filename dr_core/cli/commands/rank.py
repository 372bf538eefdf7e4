"""``dr-core rank``: rank three or more reducers."""

import os
from argparse import Namespace

from dr_core import api
from dr_core.cli.output import check_destination
from dr_core.cli.streams import tell
from dr_core.cli.sweeps import inputs, keywords, load, run_and_deliver, sides, warn_of_few_groups
from dr_core.report.standings import too_few_units
from dr_core.results.ranking import Ranking


def run(options: Namespace) -> None:
    sources = [options.data] if os.path.lexists(options.data) else [name.strip() for name in options.data.split(",")]
    check_destination(options.save, inputs(options, *sources, *options.reducers))
    reducers = sides(options.reducers, options)
    datasets = [load(source, options) for source in sources]
    if len(datasets) == 1:
        warn_of_few_groups(datasets[0], options)
    can_rank = len(datasets) > 1 and len(options.reducers) > 2 and 0 < options.alpha < 1
    if can_rank and (warning := too_few_units(len(datasets), len(options.reducers), options.alpha, "data set")):
        tell(warning)
    run_and_deliver(
        lambda progress: api.rank(datasets, reducers, progress=progress, **keywords(options)),
        lambda curves: Ranking((curves,), options.alpha, options.margin),
        options,
    )

"""``dr-core compare``: compare two reducers."""

from argparse import Namespace

from dr_core import api
from dr_core.cli.output import check_destination
from dr_core.cli.sweeps import inputs, keywords, load, run_and_deliver, sides, warn_of_few_groups
from dr_core.errors import DrCoreError
from dr_core.results.comparison import Comparison


def run(options: Namespace) -> None:
    if options.quality is not None and not 0 <= options.quality <= 1:
        raise DrCoreError(f"--quality is a score from 0 to 1, not {options.quality:g}.")
    check_destination(options.save, inputs(options, options.data, options.a, options.b))
    a, b = sides([options.a, options.b], options)
    data = load(options.data, options)
    warn_of_few_groups(data, options)
    run_and_deliver(
        lambda progress: api.compare(data, a, b, progress=progress, **keywords(options)),
        lambda curves: Comparison(curves, options.alternative, options.alpha, options.method, options.margin),
        options,
    )

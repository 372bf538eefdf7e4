"""The ``dr-core`` command."""

import warnings
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module

from tqdm import tqdm

from dr_core.cli.arguments import build_parser, given, spelled
from dr_core.cli.output import check_destinations, deliver, prepare_streams, tell
from dr_core.datasets.options import SCORE_OPTIONS
from dr_core.errors import DrCoreError


def main(argv: Sequence[str] | None = None) -> int:
    prepare_streams()
    try:
        options = build_parser().parse_args(argv)
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            # A user of the command cannot mend our calls. Python's -W option still comes first.
            warnings.simplefilter("ignore", FutureWarning, append=True)
            _run(options)
    except DrCoreError as error:
        tell(f"dr-core: {spelled(error)}")
        return 2
    except KeyboardInterrupt:
        tell("\ndr-core: interrupted.")
        return 130
    return 0


def _run(options: Namespace) -> None:
    """Each command imports only what it needs, so that the light ones start quickly."""
    if options.command is None:
        from dr_core.dashboard.server.launcher import launch

        launch(options.port, open_browser=not options.no_browser)
    elif options.command == "test":
        from dr_core import OwnScores, load_scores

        check_destinations(options, [options.file])
        scores = load_scores(options.file, **given(options, SCORE_OPTIONS))
        higher_is_better = not options.lower_is_better
        deliver(OwnScores(scores, higher_is_better, options.alternative, options.alpha, options.method), options)
    else:
        writes_coordinates = options.command in ("embed", "recommend")
        module = import_module("dr_core.cli.embed" if writes_coordinates else "dr_core.cli.commands")
        getattr(module, f"run_{options.command}")(options)


def _show_warning(message: Warning | str, *where: object, **named: object) -> None:
    with tqdm.external_write_mode(nolock=True):  # takes a progress bar off the line, and draws it again below
        tell(f"dr-core: {message}")

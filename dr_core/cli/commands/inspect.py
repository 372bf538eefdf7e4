"""``dr-core inspect``: show how a file is read."""

from argparse import Namespace

from dr_core.cli.arguments import DATA_OPTIONS, spell
from dr_core.cli.streams import show
from dr_core.cli.sweeps import load
from dr_core.datasets.builtin import DATASETS
from dr_core.datasets.loading import read_file
from dr_core.datasets.readers.formats import existing_path
from dr_core.engine.assembly import describe
from dr_core.report.reading import reading_text
from dr_core.writing import to_json


def run(options: Namespace) -> None:
    if options.file in DATASETS:
        found = describe(load(options.file, options), spell)
    else:
        path = existing_path(options.file, "data set", DATASETS)
        reading = read_file(path, {name: getattr(options, name) for name in DATA_OPTIONS})
        found = describe(reading.data, spell, reading.columns)
    show(to_json(found).rstrip() if options.json else reading_text(found))

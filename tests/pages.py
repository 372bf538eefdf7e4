"""Driving the pages without a browser, to test their wiring."""

import os
import re
import zlib
from collections import Counter

from streamlit.testing.v1 import AppTest

from tests.support import ROOT

_SEEDS_GIVEN = Counter()


def new_seed():
    """The queue outlives a test, so each run needs its own seed. It must not depend on the order of the tests."""
    test = re.search(r"::([^@ ]+)", os.environ["PYTEST_CURRENT_TEST"])[1]
    _SEEDS_GIVEN[test] += 1
    return str(zlib.crc32(f"{test} {_SEEDS_GIVEN[test]}".encode()) % 10**6)


def start_page(path="app.py", **query):
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=120)
    app.query_params.update(query)
    return (app if path == "app.py" else app.switch_page(path)).run()


def open_page(path="app.py", **query):
    return settle(start_page(path, **query))


def open_saved(text, path="app.py"):
    app = start_page()
    app.session_state["section:Open an example or a saved result"] = True
    app.run().file_uploader(key="saved result").upload("saved.json", text.encode())
    app.session_state["section:Open an example or a saved result"] = True
    return settle(app.run().switch_page(path).run())


def settle(app):
    """Rerun until no background job is left, as the page's polling would."""
    while True:
        assert not app.exception
        jobs = [job for key, job in app.session_state.items() if key.startswith("job:")]
        if not jobs:
            return app
        assert all(job.finished.wait(120) for job in jobs)
        app.run()


def first_line(app):
    """The headline with its caveat."""
    block = next(block for block in app.main if getattr(block, "key", None) == "verdict")
    return " ".join(element.value for element in block.children.values())


def widget(elements, label):
    return next(element for element in elements if element.label == label)


def choose(app, **values):
    for label, value in values.items():
        controls = [*app.selectbox, *app.number_input]
        next(box for box in controls if re.sub("[ -]", "_", box.label) == label).set_value(value).run()
    return app


def list_all(app):
    return widget(app.checkbox, "List all reducers and measures").check().run()


def metrics(app):
    return [metric.value for metric in app.metric]

"""Writing results safely, and refusing damaged ones."""

import json
import os
import stat
from functools import reduce
from operator import getitem

import pytest

from dr_core import DrCoreError, compare, load_result
from dr_core.examples.recordings import recorded
from dr_core.results.opening import read_any_result
from tests.support import ROOT


def test_a_failed_write_keeps_the_earlier_file(tmp_path):
    resource = pytest.importorskip("resource")
    result, path, limits = recorded("clear_win"), tmp_path / "result.json", resource.getrlimit(resource.RLIMIT_FSIZE)
    path.write_text("earlier")
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(DrCoreError, match="Cannot write"):
            result.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("earlier", [path])


def test_saving_follows_a_link_and_keeps_permissions(tmp_path):
    result, target, link = recorded("clear_win"), tmp_path / "target.json", tmp_path / "link.json"
    link.symlink_to(target)
    result.save(link)
    (tmp_path / "usual").touch()
    assert target.stat().st_mode == (tmp_path / "usual").stat().st_mode
    target.chmod(0o640)
    result.retest(alpha=0.01).save(link)
    assert (link.is_symlink(), stat.S_IMODE(target.stat().st_mode), load_result(target).alpha) == (True, 0o640, 0.01)


def test_saving_to_standard_output_adds_to_what_is_there(capfd):
    os.write(1, b"before\n")
    recorded("clear_win").save("/dev/stdout")
    first, _, rest = capfd.readouterr().out.partition("\n")
    assert (first, json.loads(rest)) == ("before", recorded("clear_win").to_dict())


def sample(kind):
    return json.loads((ROOT / "tests" / "data" / "saved" / f"{kind}_v1.json").read_text())


def open_with(kind, path, value):
    saved = sample(kind)
    *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
    holder = reduce(getitem, parents, saved)
    holder[last] = value(holder[last]) if callable(value) else value
    return read_any_result(json.dumps(saved).encode(), "sent.json")


@pytest.mark.parametrize("kind", ["comparison", "ranking"])
@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("scores.0.0", -5, "from 0 to 1, not -5"),
        ("scores.0.0", 1.5, "from 0 to 1"),
        ("scores.0.0", "0.5", "must hold numbers"),
        ("scores.0.0", True, "must hold numbers"),
        ("half_scores.0.0.0.0", 7, "half_scores"),
        ("fit_seconds.0.0", -1, "fit_seconds"),
        ("fit_seconds.0.0", 1e300, "fit_seconds"),
        pytest.param("request.dims.0", 10**400, "above 1,000,000", id="huge dimension"),
        ("request.dims", lambda dims: dims[::-1], "ascend"),
        ("dims.0", 999, "those of the request"),
        ("request.confirm", "no", "`bool`.*request.confirm"),
        ("request.confirm", False, "did not ask for"),
        ("data.n_rows", -3, ">= 2.*data.n_rows"),
        pytest.param("data.n_rows", 10**400, "<= .*data.n_rows", id="huge size"),
        ("data.n_features", -1, "n_features"),
        ("data.name", None, "`str`.*data.name"),
        ("data.kind", "film", "film.*data.kind"),
        ("data.source", {"key": "wine", "options": {"rows": {}}, "builtin": True}, "option rows"),
        ("sweep_notes", "one note", "sweep_notes"),
        ("nested.0", 0.3, "nested"),
    ],
)
def test_a_damaged_result_is_refused_with_the_cause(kind, path, value, message):
    with pytest.raises(DrCoreError, match=rf"sent\.json is damaged.*{message}"):
        open_with(kind, path if kind == "comparison" else f"curves.0.{path}", value)


@pytest.mark.parametrize("version", [0, -1, "1", 1.5, True])
def test_a_version_that_no_format_has_is_refused(version):
    with pytest.raises(DrCoreError, match="not a saved dr-core result"):
        open_with("comparison", "format_version", version)


def test_a_huge_dimension_is_refused_in_a_request(wine):
    with pytest.raises(DrCoreError, match="above 1,000,000"):
        compare(wine, "pca", "pca", dims=[2, 10**5000])

"""Viewers share a job only if its result would be the same in all that it shows."""

import numpy as np
import pandas as pd
import pytest

from dr_core import load_dataset
from dr_core.dashboard.server.work import diagnostics_job
from dr_core.engine.planning import plan_for

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)).round(3), columns=["age", "weight", "dose"]).assign(
    id=[f"p{row}" for row in range(30)], label=["ill", "well"] * 15, ward=["east", "west", "north"] * 10
)


def plan_of(table, folder):
    folder.mkdir()
    table.to_csv(folder / "data.csv", index=False)
    data = load_dataset(folder / "data.csv", label="label", group_by="ward", standardize=True)
    return plan_for(data, ["pca", "truncate"], "q_nx", [2])


@pytest.mark.parametrize(
    "other",
    [
        TABLE.assign(id=TABLE["id"] + "x"),
        TABLE.replace({"ill": "a", "well": "b"}),
        TABLE.replace({"east": "south"}),
        TABLE.rename(columns={"dose": "height"}),
        TABLE.assign(dose=2 * TABLE["dose"]),
    ],
    ids=["ids", "classes", "groups", "columns", "units"],
)
def test_an_upload_with_the_same_numbers_is_not_shown_with_anothers_names(other, tmp_path):
    plans = [plan_of(table, tmp_path / str(number)) for number, table in enumerate((TABLE, TABLE, other))]
    assert len({plan.data.fingerprint for plan in plans}) == 1
    first, again, changed = (diagnostics_job(plan, 2).key for plan in plans)
    assert first == again
    assert first != changed

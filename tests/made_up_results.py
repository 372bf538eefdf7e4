"""Results built from given or random scores, with nothing fitted."""

from dataclasses import replace

import numpy as np

from dr_core.datasets.dataset import Source
from dr_core.notes import Note
from dr_core.options import HeldOutRows, OneOf, Switch
from dr_core.request import Request
from dr_core.results.curves import Curves, DataSummary, HeldOut, Trial, Tuning, numbered

LABELS = {"pca": "PCA", "isomap": "Isomap", "random_projection": "Random projection", "lle": "LLE"}
SHAPES = ("noisy", "tied", "identical", "dust", "constant gap", "zeros", "some missing", "all missing", "crossing")


def another_value(option):
    """A value that the option allows, other than its default."""
    if isinstance(option, Switch):
        return not option.default
    if isinstance(option, OneOf):
        return option.choices[-1]
    return 0.25 if isinstance(option, HeldOutRows) else option.low + 1


def build_curves(values, halves=None, reducers=None, baselines=None, name="Wine"):
    """``values`` is (reducer, dimension) and ``halves`` is (reducer, half, dimension). Dimensions start at 2."""
    values = np.array(values, float)
    reducers = reducers or list(LABELS)[: len(values)]
    dims = range(2, 2 + values.shape[1])
    options = {"confirm": halves is not None, "baselines": baselines is not None}
    options |= {} if halves is None else {"splits": len(halves[0]) // 2}
    return Curves(
        request=Request(reducers, ["trustworthiness"], dims, **options),
        data=DataSummary(name, name, "table", 178, 13, Source("wine")),
        reducer_labels=numbered([LABELS[key] for key in reducers]),
        measure_labels=("Trustworthiness",),
        nested=(False,) * len(values),
        values=values[None],
        fit_seconds=np.where(np.isnan(values), np.nan, 0.1),
        notes=(),
        versions={"dr-core": "1"},
        baselines=baselines,
        halves=None if halves is None else np.array(halves, float)[None],
    )


def with_sequential_rule(curves):
    return replace(curves, request=replace(curves.request, splits=None))


def without_halves(curves, why=""):
    """The confirmation was asked for. It is still to run, unless there is a reason why it cannot."""
    request = replace(curves.request, confirm=True, splits=None)
    return replace(curves, request=request, halves=None, why_unconfirmed=why)


def with_names(curves, names):
    """The reducers become users' own objects with these names."""
    return replace(curves, request=replace(curves.request, reducers=tuple(names)), reducer_labels=tuple(names))


def with_notes(curves, **texts):
    """Each keyword is a kind of note, with _ for a space."""
    return replace(curves, notes=tuple(Note(kind.replace("_", " "), text) for kind, text in texts.items()))


def with_holdout(curves, holdout=0.25):
    held_out = HeldOut(134, 44, "") if isinstance(holdout, float) else HeldOut(178, 44, "new rows")
    return replace(curves, request=replace(curves.request, holdout=holdout), held_out=held_out)


def with_fixed(curves, sides):
    """These sides become embeddings made elsewhere: a file, a nested entry of obsm, and arrays."""
    keys, labels, nested = (list(part) for part in (curves.request.reducers, curves.reducer_labels, curves.nested))
    for side in sides:
        keys[side] = ("file:umap.csv", "file:obsm:X_pca", "file:mine", "file:yours")[side]
        labels[side], nested[side] = keys[side].rpartition(":")[2], side == 1
    request = replace(curves.request, reducers=tuple(keys))
    return replace(curves, request=request, reducer_labels=tuple(labels), nested=tuple(nested))


def with_groups(curves, n_groups):
    return replace(curves, data=replace(curves.data, n_groups=n_groups, effective_groups=0.75 * n_groups))


def with_tuning(curves, untuned, tuned_sides=None):
    """Each tuned side has two trials. The second one fails, so the given settings are chosen."""
    reducers = curves.request.reducers
    trials = [
        trial
        for side in (range(len(reducers)) if tuned_sides is None else tuned_sides)
        for trial in (
            Trial(side, reducers[side], 0.5, 0.1, ""),
            Trial(side, f"{reducers[side]}:k=1", np.nan, 0.0, "Why."),
        )
    ]
    rows = (100, 34) if curves.held_out else (178, 0)
    tuning = Tuning(reducers, tuple(trials), curves.dims[:3], *rows, np.array(untuned, float), curves.reducer_labels)
    return replace(curves, request=replace(curves.request, tune=2), tuning=tuning)


def random_scores(rng, shape, size):
    """Scores in [0, 1] of one of the SHAPES, with the methods along the first axis."""
    leads = rng.choice([0, 0.01, 0.03, 0.2]) * rng.permutation(size[0]).reshape(-1, *[1] * (len(size) - 1))
    noisy = rng.uniform(0.2, 0.3, size) + leads
    equal = np.broadcast_to(noisy[0], size).copy()
    gaps = rng.random(size[-1]) < 0.3
    return {
        "noisy": noisy,
        "tied": noisy.round(1),
        "identical": equal,
        "dust": equal + rng.integers(3, size=size) * 2.0**-54,
        "constant gap": equal + leads,
        "zeros": np.zeros(size),
        "some missing": np.where(gaps & (rng.random(size) < 0.6), np.nan, noisy),
        "all missing": np.full(size, np.nan),
        "crossing": 0.4 + noisy / 10 + np.linspace(-0.1, 0.1, size[-1]) * np.arange(size[0]).reshape(leads.shape),
    }[shape]


def random_curves(rng, shape, n_reducers, n_dims, **options):
    half_shape = rng.choice([None, shape, shape, "noisy", "noisy", rng.choice(SHAPES)])
    halves = random_scores(rng, half_shape, (n_reducers, rng.choice([10, 14, 20, 40]), n_dims)) if half_shape else None
    baselines = random_scores(rng, shape, (2, n_dims)) if rng.random() < 0.3 else None
    curves = build_curves(random_scores(rng, shape, (n_reducers, n_dims)), halves, baselines=baselines, **options)
    if curves.n_splits in (5, 10, 20) and rng.random() < 0.6:
        curves = with_sequential_rule(curves)
    elif halves is None and rng.random() < 0.6:
        curves = without_halves(curves, rng.choice(["", "it was interrupted"]).item())
    if rng.random() < 0.3:
        curves = with_groups(curves, int(rng.choice([10, 40])))
    if rng.random() < 0.25 and not options.get("reducers"):
        return with_fixed(curves, [range(n_reducers), range(n_reducers), [0], [1]][rng.integers(4)])
    if rng.random() < 0.4:
        curves = with_holdout(curves, [0.25, "official", "file:new rows.csv"][rng.integers(3)])
    if rng.random() < 0.5:
        untuned = random_scores(rng, rng.choice([shape, "noisy"]), (n_reducers, n_dims))
        curves = with_tuning(curves, untuned, [None, None, [1], []][rng.integers(4)])
    return curves

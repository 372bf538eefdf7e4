"""Measures that fit each point's neighbourhood in the embedding onto the same points in the data."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from dr_core.arrays import Array, Matrix
from dr_core.errors import UndefinedScoreError, note
from dr_core.measures import cost_models
from dr_core.measures.measure import NEIGHBOURHOODS, K, Measure, Pair, Score, complement, reciprocal, with_rows
from dr_core.measures.space import times_power_of_two

PATCH_K = replace(K, low=2)
_BATCH_VALUES = 1 << 20
_MAX_KEPT_K = 32
_MAX_ROUNDS = 5000


def _squared_norms(stack: Array) -> Array:
    return np.einsum("pij,pij->p", stack, stack)


def _centred(points: Matrix, members: Array) -> Array:
    patches = points[members]
    # Subtracting a member first leaves exact zeros where all members coincide.
    patches -= patches[:, :1].copy()
    return patches - patches.mean(axis=1, keepdims=True)


def _narrowed(points: Matrix, members: Array) -> Array:
    """Centred patches, rotated into no more columns than they have rows."""
    size = members.shape[1]
    if sparse.issparse(points):
        narrow = np.zeros((len(members), size, size))
        for patch, rows in zip(narrow, members, strict=True):
            block = points[rows]
            dense = _narrowed(block[:, np.unique(block.indices)].toarray(), np.arange(size)[None])[0]
            patch[:, : dense.shape[1]] = dense
        return narrow
    patches = _centred(points, members)
    return patches if patches.shape[2] <= size else np.swapaxes(np.linalg.qr(patches.mT, mode="r"), 1, 2)


def _fit_of_patches(pair: Pair, k: int, misfit: Callable[[Array, Array], Array], rotatable: bool = True) -> Score:
    """The raw value is the mean misfit. A patch of duplicates has no shape, so its row is left out."""
    original, embedded = pair.original.points, pair.embedded.points
    if not rotatable and sparse.issparse(embedded):
        raise UndefinedScoreError("NIEQA needs a dense embedding.")
    members = np.column_stack([pair.queries, pair.original.neighbours(k)])
    step = max(1, _BATCH_VALUES // ((k + 1) * max(k + 1, min(original.shape[1], 2000))))
    misfits, counts = np.full(len(members), np.nan), np.zeros(len(members), bool)
    for start in range(0, len(members), step):
        batch = members[start : start + step]
        build = partial(_narrowed, original, batch)
        target = pair.original.shared(("patches", k, start), build) if k <= _MAX_KEPT_K else build()
        has_extent = _squared_norms(target) > 0
        moved = (_narrowed if rotatable else _centred)(embedded, batch[has_extent])
        rows = start + np.flatnonzero(has_extent)
        misfits[rows], counts[rows] = misfit(target[has_extent], moved), True
    if not counts.any():
        raise UndefinedScoreError(f"Every neighbourhood of {k} points consists of duplicates. Use a larger k.")
    return with_rows(complement(float(misfits[counts].mean())), lambda: 1 - misfits)


def _best_overlap(target: Array, moved: Array) -> Array:
    return np.linalg.svd(target.mT @ moved, compute_uv=False).sum(axis=1)


def _rigid_misfit(target: Array, moved: Array, exponent: int) -> Array:
    """``moved`` is in units of ``2 ** exponent``, which are applied twice because their square may overflow."""
    excess = times_power_of_two(_squared_norms(moved), exponent) - 2 * _best_overlap(target, moved)
    return 1 + times_power_of_two(excess, exponent) / _squared_norms(target)


def _conformal_misfit(target: Array, moved: Array) -> Array:
    sizes = _squared_norms(target) * _squared_norms(moved)
    return 1 - _best_overlap(target, moved) ** 2 / np.where(sizes > 0, sizes, np.inf)


def _polar(stack: Array) -> Array:
    left, _, right = np.linalg.svd(stack, full_matrices=False)
    return left @ right


def anisotropic_misfit(target: Array, moved: Array) -> Array:
    """What is left when each axis of ``moved`` is rescaled and the result rotated onto ``target``."""
    lengths = np.linalg.norm(moved, axis=1, keepdims=True)
    products = target.mT @ moved / np.sqrt(_squared_norms(target))[:, None, None]
    unit = products / np.where(lengths > 0, lengths, np.inf)
    return 1 - np.maximum(_explained(unit, unit), _explained(unit, products))


def _explained(products: Array, start: Array) -> Array:
    """Alternates between the best rotation and the best scales, for each patch until it gains no more."""
    explained, active = np.zeros(len(products)), np.arange(len(products))
    for _ in range(_MAX_ROUNDS):
        scales = np.einsum("pij,pij->pj", _polar(start), products[active])
        total = np.einsum("pj,pj->p", scales, scales)
        is_gaining = total - explained[active] >= 1e-13
        explained[active] = total
        active = active[is_gaining]
        if not len(active):
            return explained
        start = products[active] * scales[is_gaining, None, :]
    note(f"The fit of some neighbourhoods was stopped after {_MAX_ROUNDS:,} rounds.")
    return explained


def _procrustes(pair: Pair, k: int) -> Score:
    with np.errstate(over="ignore"):  # a misfit beyond the range of floats scores 0
        return reciprocal(_fit_of_patches(pair, k, partial(_rigid_misfit, exponent=pair.exponent)).raw)


def _procrustes_conformal(pair: Pair, k: int) -> Score:
    return _fit_of_patches(pair, k, _conformal_misfit)


def nieqa_local(pair: Pair, k: int) -> Score:
    return _fit_of_patches(pair, k, anisotropic_misfit, rotatable=False)


PATCH_MEASURES = (
    Measure(
        key="procrustes_conformal",
        label="Procrustes, modified",
        group=NEIGHBOURHOODS,
        summary="Each neighbourhood keeps its shape, up to rotation and scale.",
        citation="Goldberg and Ritov 2009",
        compute=_procrustes_conformal,
        cost=cost_models.procrustes_fits,
        parameters=(PATCH_K,),
        our_reading=True,
        by_row=True,
    ),
    Measure(
        key="procrustes",
        label="Procrustes",
        group=NEIGHBOURHOODS,
        summary="Each neighbourhood keeps its shape and size, up to rotation.",
        citation="Goldberg and Ritov 2009",
        compute=_procrustes,
        cost=cost_models.procrustes_fits,
        parameters=(PATCH_K,),
        scale_invariant=False,
        caution="It depends on the embedding's units, which most reducers leave arbitrary. Prefer the modified form.",
        caution_kind="advice",
    ),
    Measure(
        key="nieqa_local",
        label="NIEQA, local",
        group=NEIGHBOURHOODS,
        summary="Each neighbourhood keeps its shape, up to a scale for each axis.",
        citation="Zhang, Ren and Zhang 2012",
        compute=nieqa_local,
        cost=cost_models.nieqa_fits,
        parameters=(PATCH_K,),
        our_reading=True,
        rotation_invariant=False,
        by_row=True,
    ),
)

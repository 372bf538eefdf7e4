"""The table of built-in data sets."""

import importlib
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from http.client import HTTPException
from typing import Any

import numpy as np
import scipy
from sklearn import datasets

from dr_core.arrays import Array
from dr_core.errors import DrCoreError, unknown
from dr_core.notes import Note

Contents = tuple[Any, Array, list[Note]]  # rows, labels, notes

NEWSGROUPS = (
    "alt.atheism",
    "comp.graphics",
    "comp.os.ms-windows.misc",
    "comp.sys.ibm.pc.hardware",
    "comp.sys.mac.hardware",
    "comp.windows.x",
    "misc.forsale",
    "rec.autos",
    "rec.motorcycles",
    "rec.sport.baseball",
    "rec.sport.hockey",
    "sci.crypt",
    "sci.electronics",
    "sci.med",
    "sci.space",
    "soc.religion.christian",
    "talk.politics.guns",
    "talk.politics.mideast",
    "talk.politics.misc",
    "talk.religion.misc",
)
_SUBPACKAGES = ("interpolate", "linalg", "ndimage", "optimize", "signal", "special", "stats")
_MANIFOLD_ROWS = 1000


@dataclass(frozen=True, kw_only=True)
class Builtin:
    """One entry of the table. ``load`` takes the keywords that ``options`` names."""

    key: str
    label: str
    kind: str  # "table" or "text"
    label_name: str  # what its classes are
    summary: str
    credit: str
    load: Callable[..., Contents]
    dims: str  # the default range of dimensions
    standardize: bool = False
    options: tuple[str, ...] = ()
    downloads: bool = False
    load_test_rows: Callable[..., Contents] | None = None  # the rows that its authors set aside for testing
    feature_names: Callable[[], Sequence[str]] = tuple  # for showing a row
    image_shape: tuple[int, int] | None = None  # if each row is an image: its height and width


def _bundled(loader: Callable[[], Any]) -> Contents:
    bunch = loader()
    return bunch.data, np.asarray(bunch.target_names)[bunch.target], []


def _manifold(make: Callable[..., tuple[Array, Array]]) -> Contents:
    points, position = make(_MANIFOLD_ROWS, noise=0.05, random_state=0)
    return points, position.argsort().argsort() * 5 // _MANIFOLD_ROWS, []


def _newsgroups(groups: Sequence[str] = (), strip: bool = False, subset: str = "train") -> Contents:
    for group in groups:
        if group not in NEWSGROUPS:
            raise unknown("newsgroup", group, NEWSGROUPS)
    try:
        posts = datasets.fetch_20newsgroups(
            subset=subset,
            categories=sorted(set(groups)) or None,
            remove=("headers", "footers", "quotes") if strip else (),
            n_retries=1,
        )
    except (OSError, HTTPException) as error:
        raise DrCoreError(
            f"20 Newsgroups could not be downloaded ({error}). Check the network, or use scipy_docs, "
            "a labelled text corpus that needs no download."
        ) from error
    notes = [Note("data", "Headers, signatures and quoted replies were stripped from the posts.")] if strip else []
    return posts.data, np.asarray(posts.target_names)[posts.target], notes


def _scipy_docs() -> Contents:
    labelled: dict[str, str] = {}
    for subpackage in _SUBPACKAGES:
        module = importlib.import_module(f"scipy.{subpackage}")
        for name in sorted(module.__all__):
            member = getattr(module, name)
            # Instances are left out: the distributions among them share one generated text.
            if inspect.isroutine(member) or inspect.isclass(member) or isinstance(member, np.ufunc):
                # The examples import the subpackage by name, which would give the label away.
                prose = re.split(r"\n\s*Examples\n\s*-{3,}", inspect.getdoc(member) or "")[0]
                # Some lists of options are printed from a set, in an order that differs between processes.
                prose = re.sub(r"\{[^{}]*\}", lambda listed: " ".join(sorted(re.findall(r"\w+", listed[0]))), prose)
                words = re.findall(r"[a-z]{2,}", re.sub(r"scipy\.\w+", "", prose).lower())
                if len(words) >= 30:
                    labelled.setdefault(" ".join(words), subpackage)
    if not labelled:
        raise DrCoreError("SciPy's docstrings are empty. Start Python without -OO to use scipy_docs.")
    origin = f"The texts are the docstrings of SciPy {scipy.__version__}, without their examples."
    return list(labelled), np.array(list(labelled.values())), [Note("data", origin)]


_ENTRIES = (
    Builtin(
        key="digits",
        label="Handwritten digits",
        kind="table",
        label_name="digit",
        summary="1,797 images of 8 × 8 pixels; 10 digits.",
        credit="Alpaydin and Kaynak, UCI",
        load=partial(_bundled, datasets.load_digits),
        image_shape=(8, 8),
        dims="2:20:2",
    ),
    Builtin(
        key="wine",
        label="Wine",
        kind="table",
        label_name="cultivar",
        summary="178 wines, 13 chemical measurements; 3 cultivars.",
        credit="Forina et al., UCI",
        load=partial(_bundled, datasets.load_wine),
        feature_names=lambda: datasets.load_wine().feature_names,
        dims="2:12",
        standardize=True,
    ),
    Builtin(
        key="breast_cancer",
        label="Breast cancer",
        kind="table",
        label_name="diagnosis",
        summary="569 biopsies, 30 measurements; benign or malignant.",
        credit="Wolberg, Street and Mangasarian, UCI",
        load=partial(_bundled, datasets.load_breast_cancer),
        feature_names=lambda: datasets.load_breast_cancer().feature_names,
        dims="2:20:2",
        standardize=True,
    ),
    Builtin(
        key="iris",
        label="Iris",
        kind="table",
        label_name="species",
        summary="150 flowers, 4 measurements; 3 species.",
        credit="Anderson; Fisher 1936",
        load=partial(_bundled, datasets.load_iris),
        feature_names=lambda: datasets.load_iris().feature_names,
        dims="1:4",
    ),
    Builtin(
        key="swiss_roll",
        label="Swiss roll",
        kind="table",
        label_name="band",
        summary="1,000 points on a rolled sheet in 3-D; 5 bands along it.",
        credit="Generated by scikit-learn",
        load=partial(_manifold, datasets.make_swiss_roll),
        dims="1:3",
    ),
    Builtin(
        key="s_curve",
        label="S-curve",
        kind="table",
        label_name="band",
        summary="1,000 points on a bent sheet in 3-D; 5 bands along it.",
        credit="Generated by scikit-learn",
        load=partial(_manifold, datasets.make_s_curve),
        dims="1:3",
    ),
    Builtin(
        key="scipy_docs",
        label="SciPy docstrings",
        kind="text",
        label_name="subpackage",
        summary="Over 900 docstrings; 7 subpackages. Needs no download.",
        credit="The SciPy developers",
        load=_scipy_docs,
        dims="10:60:10",
    ),
    Builtin(
        key="20newsgroups",
        label="20 Newsgroups",
        kind="text",
        label_name="newsgroup",
        summary="11,314 training posts; 20 groups. A 14 MB download.",
        credit="Ken Lang",
        load=_newsgroups,
        dims="50:500:50",
        options=("groups", "strip"),
        downloads=True,
        load_test_rows=partial(_newsgroups, subset="test"),
    ),
)
DATASETS = {entry.key: entry for entry in _ENTRIES}

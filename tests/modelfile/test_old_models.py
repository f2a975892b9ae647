"""Models saved in format version 1 keep their predictions, and no damage to them gets past the loader unnoticed.

The files in data/version-1 must never be written again. ARBOR_EXAMPLES sets how much damage is tried.
"""

import json
import os
import pickle
import random

import numpy as np
import pandas as pd
import pytest
from json_damage import JUNK, places
from places import DATA

import arbor
from arbor.modelfile import write as model_file

NAMES = ["decisions", "validated", "rates", "root"]
N_DAMAGES = 6 * int(os.environ.get("ARBOR_EXAMPLES", "50"))


def typed(rows):
    grades = pd.CategoricalDtype(list("CBA"), ordered=True)
    X = pd.DataFrame(rows).astype({"amount": float, "code": "Int64", "grade": grades, "flag": "boolean"})
    return X.assign(seen=pd.to_datetime(X.seen, unit="s", utc=True), wait=pd.to_timedelta(X.wait, unit="s"))


@pytest.fixture(scope="module")
def scores():
    return json.loads((DATA / "version-1-scores.json").read_bytes())


@pytest.mark.parametrize("name", NAMES)
def test_predictions_are_kept(name, scores):
    tree, X, expected = arbor.load(DATA / "version-1" / f"{name}.json"), typed(scores["rows"]), scores[name]
    assert tree.apply(X).tolist() == expected["apply"]
    assert tree.full.apply(X).tolist() == expected["full"]
    assert tree.subtree("best").apply(X).tolist() == expected["best"]
    assert tree.predict(X).tolist() == expected["predict"]
    if tree.target.classes:
        assert tree.predict_proba(X).ravel() == pytest.approx(expected["predict_proba"], rel=1e-12)


# As release 0.1.0 gave them: the measure, its judge, each subtree's leaves and figure, and the best one's leaves.
SEQUENCES = {
    "model-version-1": ("brier", "training", [1, 3], [0.455, 0.267], [1, 3, 4]),
    "version-1/decisions": (
        "profit", "cross_validation", [1, 5, 7, 9], [0, 0.11976929, 0.16682586, 0.16939865],
        [3, 4, 6, 7, 8, 9, 10, 11, 12],
    ),
    "version-1/rates": (
        "deviance", "validation", [2, 3, 4, 5, 6, 7, 8, 9, 10],
        [1.37764054, 1.0530622, 0.91488229, 0.8406501, 0.83604761, 0.80469029, 0.75578079, 0.72215376, 0.66502043],
        [2, 7, 8, 12, 13, 14, 15, 16, 17, 18],
    ),
    "version-1/root": ("squared_error", "cross_validation", [1], [8.82170772], [0]),
    "version-1/validated": (
        "lift", "validation", [1, 2, 3, 4, 5, 6, 7, 8, 9],
        [1, 1.44201275, 1.50261237, 1.50261237, 1.6047425, 1.62801465, 1.62801465, 1.60906334, 1.60906334],
        [4, 6, 7, 8, 9, 10],
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", SEQUENCES)
def test_safeguards_the_sequence_and_the_best_subtree_are_kept(name):
    opened = arbor.load(DATA / f"{name}.json")
    measure, judge, leaves, figures, best = SEQUENCES[name]
    for tree in (opened, pickle.loads(pickle.dumps(opened))):
        sequence = tree.sequence
        assert tree.safeguards == (name in ("version-1/decisions", "version-1/root"))  # "poisson" had none
        assert (sequence.measure.name, sequence.chosen_by, sequence.leaves.tolist()) == (measure, judge, leaves)
        assert sequence.selection == "min" or judge == "training"
        assert sequence.assessment == pytest.approx(figures, abs=1e-8)
        assert tree.subtree("best").nodes.leaf_ids.tolist() == best


def test_a_pickle_of_version_1_loads():
    content = (DATA / "version-1" / "rates.json").read_bytes()
    pickled = b"\x80\x03carbor.tree\n_from_json\nB" + len(content).to_bytes(4, "little") + content + b"N\x86R."
    assert pickle.loads(pickled) == arbor.load(DATA / "version-1" / "rates.json")


def test_the_manual_describes_every_field():
    trees = [arbor.load(DATA / "version-1" / f"{name}.json") for name in NAMES]
    session = arbor.Session({"x": range(20)}, [0] * 10 + [1] * 10, unseen="error").train().lock(0)
    session.assess(ties="first_branch")
    documents = [json.loads(model_file.to_json(tree)) for tree in (*trees, session.tree)]
    fields = {key for document in documents for _, key in places(document) if isinstance(key, str)} - {"float"}
    fields -= {*session.tree.record.options, *session.tree.record.defaults}  # the reference has those
    assert {"locked", "ties", "validation", "cross_validation"} <= fields
    manual = (DATA.parents[1] / "docs" / "model-format.md").read_text(encoding="utf-8")
    assert not {field for field in fields if f"`{field}`" not in manual}


def damaged(rng, content):
    document = json.loads(content)
    for _ in range(rng.choice([1, 1, 2])):
        everywhere = list(places(document))
        (parent, key), (other, other_key) = rng.choices(everywhere, k=2)
        alike = [found[name] for found, name in everywhere if name == key]
        parent[key] = json.loads(json.dumps(rng.choice([rng.choice(JUNK), rng.choice(alike), other[other_key]])))
        if rng.random() < 0.1:
            del parent[key]
    return json.dumps(document)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # figures such as 1e308 overflow
@pytest.mark.parametrize("name", NAMES[:3])
def test_a_damaged_model_is_refused_or_usable(name, scores, tmp_path):
    rng, X, path, n_loaded = random.Random(0), typed(scores["rows"]), tmp_path / "model.json", 0
    content = (DATA / "version-1" / f"{name}.json").read_bytes()
    for _ in range(N_DAMAGES):
        path.write_text(damaged(rng, content))
        try:
            tree = arbor.load(path)
        except ValueError as error:
            assert "model.json" in str(error)
            continue
        n_loaded += 1
        assert pickle.loads(pickle.dumps(tree)) == tree
        assert str(tree.describe())
        try:
            for subtree in map(tree.subtree, ("largest", "best", 3)):
                assert np.isin(subtree.apply(X), subtree.nodes.ids).all()
                assert len(subtree.predict(X)) == len(X)
        except (TypeError, ValueError) as error:  # its inputs may no longer be the frame's, or its figures absurd
            assert "column" in str(error) or "more than 3 leaves" in str(error)
    assert n_loaded > N_DAMAGES / 10

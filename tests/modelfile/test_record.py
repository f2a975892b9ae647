"""What a model records of how it was made."""

import json
import pickle
import struct

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from loan_table import RISK, X, Y
from scipy import sparse
from sklearn.model_selection import KFold

import arbor
from arbor import Session, TreeClassifier, TreeRegressor
from arbor._engine.core.columns import Columns
from arbor._engine.core.fingerprint import hash_rows
from arbor.cli import main
from arbor.datafiles.read import read_table
from arbor.model.fingerprint import target_columns
from arbor.table.columns import training_table


def fingerprint(X, y=Y, sample_weight=None, **options):
    tree = TreeClassifier(max_depth=1, subtree="largest", **options).fit(X, y, sample_weight).tree_
    assert tree.fingerprint_of(X, y, sample_weight) == tree.record.fingerprint
    return tree.record.fingerprint


def mix(state):
    state = (state + 0x9E3779B97F4A7C15) % 2**64
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    state = (state ^ state >> 27) * 0x94D049BB133111EB % 2**64
    return state ^ state >> 31


def slow_hash(rows):
    def cell(j, value):
        [bits], salt = (
            struct.unpack("Q", struct.pack("d", value + 0.0)) if value == value else [2**64 - 1],
            mix(j % 2**64),
        )
        return (bits + salt) % 2**32 * (((bits >> 32) + (salt >> 32)) % 2**32)

    return sum(mix(sum(cell(j, value) for j, value in enumerate(row, -1)) % 2**64) for row in rows.tolist()) % 2**64


def test_the_kernel_agrees_with_its_slow_twin():
    rows = np.random.default_rng(0).choice([0.0, -0.0, 1.5, -7, np.nan, np.inf], (700, 40))
    rows[:, 0] = np.arange(700)
    assert hash_rows(Columns(training_table(rows[:, 1:])), target_columns(rows[:, 0], None)) == slow_hash(rows)


def test_the_fingerprint_is_of_the_rows_and_not_of_their_form():
    plain, order = X.drop(columns="grade"), np.random.default_rng(0).permutation(len(X))
    forms = [pl.from_pandas(plain), pa.table(plain), plain.astype({"age": "float32", "job": "category"})]
    found = {fingerprint(form) for form in forms} | {fingerprint(plain.iloc[order], Y.iloc[order])}
    found |= {fingerprint(plain, n_jobs=1, round_cuts={"twin": 5}, special_codes={"age": [18]})}
    found |= {Session(plain.assign(y=Y), "y").tree.record.fingerprint}
    assert found == {fingerprint(plain)}
    matrix = sparse.random(600, 70, 0.1, random_state=0)
    assert fingerprint(matrix) == fingerprint(matrix.toarray())


def test_any_change_gives_another_fingerprint():
    def changed(column, value):
        table = X.copy()
        table.loc[5, column] = value
        return table

    swapped = X.assign(age=[X.age[1], X.age[0], *X.age[2:]])
    tables = [X, changed("twin", np.nextafter(X.twin[5], 0)), changed("age", 99), changed("job", "baker"), swapped]
    tables += [changed("twin", np.nan), X.replace({"pilot": "pilots"}), X.rename(columns={"age": "years"})]
    tables += [X.assign(big=2**60), X.assign(big=2**60 + 1)]
    found = [*map(fingerprint, tables), fingerprint(X, Y[::-1]), fingerprint(X, Y, X.age), fingerprint(X[1:], Y[1:])]
    assert len(set(found)) == len(found)


def test_options_and_the_version_survive_the_file_and_the_pickle(tmp_path):
    costs = pd.DataFrame({"accept": [5, 0], "decline": [0, 1]}, ["bad", "good"])
    given = {
        "max_depth": np.int64(3),
        "cut_points": {1: np.array([30, 40.5])},
        "costs": costs,
        "cv": KFold(3),
        "event": "bad",
    }
    tree = TreeClassifier(min_samples_leaf="auto", **given).fit(X, Y).tree_
    tree.save(tmp_path / "model.json")
    for record in arbor.load(tmp_path / "model.json").record, pickle.loads(pickle.dumps(tree)).record:
        assert record == tree.record
        assert record.version == arbor.__version__ and set(record.options) == set(given) and not record.steps
        assert record.options["max_depth"] == 3 and record.options["costs"]["bad"] == {"accept": 5, "decline": 0}
        assert record.options["cv"].startswith("KFold(n_splits=3") and record.defaults["min_samples_leaf"] == "auto"


def test_folds_given_by_rows_are_not_written_out():
    tree = TreeClassifier(cv=list(KFold(3).split(X))).fit(X, Y).tree_
    assert tree.record.options == {"cv": "folds given by their rows"}


def test_manual_steps_are_kept_through_saving_and_resuming(tmp_path):
    session = Session(X, Y, max_depth=2)
    session.search(0)
    session.split(0, "age", cuts=[30])
    session.lock(0).undo().train()
    steps = ("session.split(0, 'age', cuts=[30])", "session.train()")
    assert session.tree.record.steps == steps and session.tree.record.options == {"max_depth": 2}
    session.tree.subtree(2).save(tmp_path / "model.json")
    assert Session.resume(tmp_path / "model.json", X, Y).prune(0).tree.record.steps[2:] == (
        "tree.subtree(2)",
        "session.prune(0)",
    )
    newer = Session.resume(session.tree, X[:300], Y[:300], max_depth=5).tree
    assert newer.record.fingerprint == newer.fingerprint_of(X[:300], Y[:300])
    assert "max_depth=5" in newer.record.steps[-1] and session.tree.record.fingerprint in newer.record.steps[-1]


def test_a_resumed_file_keeps_its_constraints_and_allowed_cuts(tmp_path):
    model = TreeRegressor(max_depth=1, monotonic_cst={"twin": -1}, round_cuts={"twin": 5}).fit(X[["twin"]], RISK)
    model.tree_.save(tmp_path / "model.json")
    tree = Session.resume(tmp_path / "model.json", X, RISK, min_samples_leaf=2).train().tree
    assert tree.n_leaves > 4
    assert (np.diff(tree.predict({"twin": np.arange(100.0)})) <= 0).all()
    assert all(leaf.parent.rule.cuts[0] % 5 == 0 for leaf in map(tree.node, tree.nodes.leaf_ids))


@pytest.mark.parametrize("step", ["train", "optimize", "resume"])
def test_a_resumed_file_keeps_the_allowed_cuts_as_they_last_stood(step, tmp_path):
    session, later = (
        Session(X[["twin"]], RISK, round_cuts={"twin": 5}),
        {"cut_points": {"twin": [33, 61]}, "round_cuts": None},
    )
    if step == "resume":
        session = Session.resume(session.tree, X, RISK, **later)
    else:
        getattr(session, step)(0, **later)
    session.tree.save(tmp_path / "model.json")
    tree = Session.resume(tmp_path / "model.json", X, RISK).prune(0).train().tree
    assert {tree.node(id).parent.rule.cuts[0] for id in tree.nodes.leaf_ids} == {33, 61}


@pytest.mark.parametrize("record", [[], {"steps": [1]}, {"options": {"cv": {"$": ["eval", "1"]}}}, {"author": "x"}])
def test_a_damaged_record_is_refused(record, tmp_path):
    TreeClassifier(max_depth=1).fit(X, Y).tree_.save(path := tmp_path / "model.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"record": record}))
    with pytest.raises(ValueError, match=r"is damaged: .*record"):
        arbor.load(path)


@pytest.mark.parametrize("suffix", ["sav", "dta", "xpt"])
def test_labels_come_from_statistical_files(suffix, tmp_path):
    labels = {"income": "Income, in €" if suffix != "xpt" else "Income", "job": "Occupation", "y": "Went bad"}
    write = getattr(pyreadstat, "write_" + suffix.replace("xpt", "xport"))
    write(
        X[["income", "job", "twin"]].fillna({"job": ""}).assign(y=Y),
        str(path := tmp_path / f"t.{suffix}"),
        column_labels=labels,
    )
    table = read_table(path).table
    fitted = TreeClassifier().fit(table.drop_columns("y"), table.select(["y"])).tree_
    for tree in fitted, Session(table, "y").train().tree, Session.resume(fitted, X[:99], Y[:99]).tree:
        tree.save(tmp_path / "model.json")
        tree = arbor.load(tmp_path / "model.json")
        assert {own.name: own.label for own in (*tree.inputs, tree.target)} == labels | {"twin": None}


def test_labels_can_be_set_and_move_no_row():
    tree = TreeClassifier().fit(X, Y).tree_
    labelled = tree.with_labels({"age": "Age", "y": "Outcome"})
    assert (labelled.inputs[1].label, labelled.target.label) == ("Age", "Outcome")
    assert (labelled.predict(X) == tree.predict(X)).all()
    assert labelled.with_labels({"age": None, "y": None}) == tree != labelled
    with pytest.raises(ValueError, match="no column 'ages'"):
        tree.with_labels({"ages": "Age"})


@pytest.mark.parametrize("criterion", ["tweedie", "quantile"])
def test_options_given_as_numpy_scalars_can_be_saved(criterion, tmp_path):
    own = (
        {"power": np.float32(1.5), "shrinkage": np.int64(3)}
        if criterion == "tweedie"
        else {"quantile": np.float32(0.5)}
    )
    sizes = {
        "max_depth": np.int64(2),
        "min_samples_leaf": np.int64(9),
        "max_leaf_nodes": np.int32(4),
        "cv": np.int64(3),
    }
    measure = arbor.Measure("lift", proportion=np.float32(0.5), priors=np.False_)
    tree = TreeRegressor(criterion=criterion, measure=measure, **own, **sizes).fit(X, RISK.abs()).tree_
    tree.save(tmp_path / "model.json")
    assert arbor.load(tmp_path / "model.json") == tree


def test_the_command_records_labels_and_pruning_by_hand(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(y=Y).to_csv("loans.csv", index=False)
    assert main(["fit", "loans.csv", "-t", "y", "--column-label", "age=Age, in years", "-o", "model.json"]) == 0
    assert main(["prune", "model.json", "--nodes", "1", "-o", "small.json"]) == 0
    tree, small = arbor.load("model.json"), arbor.load("small.json")
    assert small.inputs[1].label == "Age, in years" and not tree.record.steps
    [step] = small.record.steps
    assert eval(step, {"tree": tree}) == small != tree

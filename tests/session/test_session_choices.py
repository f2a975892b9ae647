"""Special codes in manual splits, and the choice of a session's subtree without validation rows."""

import re

import numpy as np
import pandas as pd
import pytest
from export_runners import run_duckdb

import arbor
from arbor import Session

RNG = np.random.default_rng(0)
X = pd.DataFrame({"x": RNG.choice([-99, -98, 999, np.nan, 10, 20, 20, 20, 40], 900)})
Y = X.x.map({-99: 5, -98: 0, 999: 0, 10: 0, 20: 0, 40: 5}).fillna(5) + RNG.normal(size=900)
VALUES = pd.DataFrame({"x": [10, 40, -99, -98, 999, np.nan]})
CODES = {"x": [-99, -98, 999]}


@pytest.mark.parametrize("monotonic", [None, {"x": 1}])
@pytest.mark.parametrize(
    ("arguments", "branches"),
    [
        ({"cuts": 30}, [0, 1, 1, 0, 0, 1]),
        ({"cuts": 30, "special": "only"}, [0, 1, 2, 2, 2, 1]),
        ({"cuts": 30, "special": "only", "missing": "only"}, [0, 1, 2, 2, 2, 3]),
        ({"cuts": 30, "special": {-99: "only", 999: "only"}}, [0, 1, 2, 0, 3, 1]),
        ({"cuts": 30, "special": {-99: "only", -98: 2, 999: 2}, "missing": 2}, [0, 1, 3, 2, 2, 2]),
        ({"special": "only", "missing": 0}, [0, 0, 1, 1, 1, 0]),
        ({"special": {-98: "only"}, "missing": "only"}, [0, 0, 0, 1, 0, 2]),
    ],
)
def test_codes_go_where_the_conditions_say(arguments, branches, monotonic, tmp_path):
    session = Session(X, Y, special_codes=CODES, monotonic_cst=monotonic)
    assert len(session.split(0, "x", **arguments)) == max(branches) + 1
    session.tree.save(tmp_path / "model.json")
    tree = arbor.load(tmp_path / "model.json")
    assert (tree.apply(VALUES) - 1).tolist() == branches
    np.testing.assert_allclose(tree.predict(X), Y.groupby(tree.apply(X)).transform("mean"))
    assert all(value in row for value, row in zip(tree.apply(VALUES), run_duckdb(tree, VALUES), strict=True))
    for branch, rule in enumerate(tree.rules()):
        named = {int(code) for code in re.findall(r"x = (-?\d+)", str(rule))}
        assert named == {code for code, taken in zip(CODES["x"], branches[2:], strict=False) if taken == branch}


def test_codes_of_dates_and_of_ordinal_inputs():
    days = np.array(["2020-01-01", "2021-01-01", "2199-12-31"] * 5, "M8[D]")
    grades = pd.Categorical(list("AB?") * 5, list("A?B"), ordered=True)
    table = {"day": days, "grade": grades}
    session = Session(table, [0, 1, 2] * 5, special_codes={"day": "2199-12-31", "grade": "?"})
    for arguments in (
        {"input": "day", "cuts": "2020-06-01", "special": {"2199-12-31": "only"}},
        {"input": "grade", "cuts": "B", "special": "only"},
        {"input": "grade", "groups": [["A"]], "special": {"?": 2}},
    ):
        branches = session.split(0, **arguments)
        assert session.tree.apply(table).tolist() == branches * 5
        session.undo()


@pytest.mark.parametrize(
    ("special", "fault"),
    [({-99: 3}, "branch of special code -99"), ({5: 0}, "not a special code"), ([-99], "'only' or a dict")],
)
def test_bad_places_for_codes(special, fault):
    with pytest.raises(ValueError, match=fault):
        Session(X, Y, special_codes=CODES).split(0, "x", cuts=30, special=special)


def test_the_best_subtree_is_cross_validated_around_the_steered_splits(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2000, 3)), columns=["signal", "policy", "noise"])
    session = Session(table, 2 * (table.signal > 0) + rng.normal(size=2000), criterion="squared_error")
    session.split(0, "policy", cuts=[0, 100], lock=True)
    assert session.train().tree.n_leaves > 30
    session.tree.save(tmp_path / "whole.json")
    tree = session.subtree("best").tree
    assert [tree.node(node).rule.input for node in (0, 1, 2)] == ["policy", "signal", "signal"]
    assert tree.n_leaves == 5
    with pytest.raises(ValueError, match="needs rows to judge"):
        Session.resume(tmp_path / "whole.json").subtree("best")


def test_the_event_is_kept():
    assert Session(X, np.where(Y > 2, "bad", "good"), event="bad").tree.target.event == "bad"

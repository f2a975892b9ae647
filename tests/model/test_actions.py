"""Actions assigned to nodes."""

import pickle

import numpy as np
import pandas as pd
import pytest

from arbor import Session, TreeClassifier, TreeRegressor

X = pd.DataFrame({"x": np.repeat([0.0, 1, 2, 3], 30)})
Y = np.repeat([0.0, 1, 10, 11], 30)


@pytest.fixture(scope="module")
def tree():
    return TreeRegressor(criterion="squared_error", subtree="largest").fit(X, Y).tree_


def test_the_nearest_action_above_holds(tree):
    assigned = tree.assign({0: "no", 1: "yes", 4: "ask"})
    assert assigned.predict(X)[::30].tolist() == ["yes", "ask", "no", "no"]
    assert assigned.node_table().set_index("node").prediction[2] == "no"
    assert assigned.node(0).prediction is None
    assert "decides ask (estimate 1)" in str(assigned)
    assert "decides yes" in repr(assigned.explain(X[:1]))
    assert ">no<" in assigned.to_svg(max_leaves=2)
    assert assigned.folded([1]).node_predictions.tolist() == [None, None, "no", "no", "no"]
    assert assigned.predict_estimate(X).tolist() == Y.tolist()
    assert assigned.assess(X, Y).measures == tree.assess(X, Y).measures
    assert pickle.loads(pickle.dumps(assigned)) == assigned != tree
    assert assigned.assign(None).predict(X).tolist() == Y.tolist()
    assert assigned.record.steps[-1] == "tree.assign({0: 'no', 1: 'yes', 4: 'ask'})"


@pytest.mark.parametrize(
    ("actions", "message"),
    [({1: "a"}, "no action: 5, 6"), ({0: "a", 9: "b"}, "no node 9"), ({1: "a", 2: 1}, "all text"), ({0: None}, "name")],
)
def test_bad_actions(tree, actions, message):
    with pytest.raises(ValueError, match=message):
        tree.assign(actions)


def test_no_change_of_the_tree_changes_an_action(tree):
    assigned = tree.assign({0: "no", 3: "yes", 4: "yes"})
    for other in assigned.subtree(2), assigned.subtree(2).full:
        assert other.predict(X).tolist() == assigned.predict(X).tolist()
    for refused in lambda: assigned.subtree(1), assigned.to_sklearn, lambda: Session.resume(assigned, X, Y):
        with pytest.raises(ValueError, match="actions"):
            refused()


def test_a_distributed_row_takes_the_action_of_its_node(tmp_path):
    tree = TreeClassifier(missing="distribute").fit(X, Y > 5).tree_
    with pytest.raises(ValueError, match="distribute some rows"):
        tree.assign({1: "yes", 2: "no"})
    assigned, rows = tree.assign({0: "ask", 1: "yes", 2: "no"}), pd.DataFrame({"x": [0, 3, np.nan]})
    assert assigned.predict(rows).tolist() == ["yes", "no", "ask"]
    assert assigned.assess(rows, [False, True, True]).confusion.tolist() == [[0, 1, 0], [1, 0, 1]]
    assigned.report(tmp_path / "report.html", X, Y > 5)
    assert "decides yes" in (tmp_path / "report.html").read_text(encoding="utf-8").lower()


def test_dask(tree):
    dd, assigned = pytest.importorskip("dask.dataframe"), tree.assign({1: 500, 2: 0})
    assert assigned.predict(dd.from_pandas(X, 2)).compute().tolist() == [500] * 60 + [0] * 60

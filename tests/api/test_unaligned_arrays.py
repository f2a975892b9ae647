"""Arrays at odd addresses, as in a mapped file or a message. `.ci/checked --sanitize` stops if a kernel reads one."""

import numpy as np
import pyarrow as pa
import pytest

import arbor
from arbor import backend, cart

N_ROWS = 600
rng = np.random.default_rng(0)
X, W = rng.normal(size=(N_ROWS, 3)), rng.uniform(1, 2, N_ROWS)
Y = X[:, 0] + rng.normal(size=N_ROWS)
CLASSES, ROWS = (Y > 0).astype(np.int32), np.arange(0, N_ROWS, 2)
TABLE = backend.CodedTable(X)
SMALL = {"max_depth": 3, "subtree": "largest"}
TREE = arbor.TreeRegressor(**SMALL).fit(X, Y).tree_


def unaligned(array):
    array = np.asarray(array)
    moved = np.ndarray(array.shape, array.dtype, bytearray(array.nbytes + 1), offset=1)
    moved[...] = array
    assert not moved.flags.aligned
    return moved


def arrow_table(at):
    x = at(X[:, 0].copy())
    return pa.table({"x": pa.Array.from_buffers(pa.float64(), N_ROWS, [None, pa.py_buffer(x)])})


def squares(branch, _):
    return branch[2] ** 2 / branch[1]


JOBS = {
    "regression": lambda at: arbor.TreeRegressor().fit(at(X), at(Y), at(W)).tree_,
    "classes": lambda at: arbor.TreeClassifier().fit(at(X), at(CLASSES), at(W)).tree_,
    "rates": lambda at: arbor.TreeRegressor().fit(X, at(abs(Y)), exposure=at(W)).tree_,
    "outputs": lambda at: arbor.TreeRegressor(**SMALL).fit(X, at(X)).tree_,
    "validation": lambda at: arbor.TreeRegressor().fit(X, Y, X_val=at(X), y_val=at(Y)).tree_,
    "arrow": lambda at: arbor.TreeRegressor(**SMALL).fit(arrow_table(at), Y).tree_,
    "drop-in": lambda at: cart.DecisionTreeRegressor(max_depth=3).fit(at(np.float32(X)), at(Y), at(W)).arbor_tree_,
    "predict": lambda at: TREE.predict(at(X)).tolist(),
    "positions": lambda at: TREE.positions(X, at(np.int32(ROWS))).tolist(),
    "assess": lambda at: TREE.assess(at(X), at(Y), sample_weight=at(W)).measures,
    "recalibrate": lambda at: TREE.recalibrate(at(X), at(Y), sample_weight=at(W)),
    "stability": lambda at: TREE.stability(at(X), at(Y), sample_weight=at(W)).psi,
    "session": lambda at: arbor.Session(at(X), at(Y), sample_weight=at(W), max_depth=3).train().tree,
    "one split": lambda at: str(arbor.best_split(at(W), at(Y), sample_weight=at(W))),
    "splitter": lambda at: backend.Splitter(TABLE, at(Y), "squared_error", sample_weight=at(W)).grow(at(ROWS)),
    "short rows": lambda at: backend.Splitter(TABLE, Y, "squared_error").grow(at(np.int32(ROWS))),
    "other weights": lambda at: backend.Splitter(TABLE, Y, "squared_error").with_weights(at(W)).grow(),
    "gradients": lambda at: backend.GradientSplitter(TABLE, max_depth=3).grow(at(Y), at(W)),
    "channels": lambda at: backend.CustomSplitter(TABLE, at(X), backend.CustomCriterion(squares), max_depth=1).grow(),
    "leaf values": lambda at: backend.with_leaf_values(TREE, at(backend.flatten(TREE).values)),
    "ensemble": lambda at: backend.Ensemble([TREE]).sum(at(X)).tolist(),
    "counts": lambda at: backend.best_partition(at(abs(X[:5]))).gain,
    "sums": lambda at: backend.best_partition(at(W[:5]), sums=at(Y[:5])).gain,
}


@pytest.mark.parametrize("job", JOBS)
def test_the_address_of_an_array_changes_no_result(job):
    assert JOBS[job](unaligned) == JOBS[job](np.asarray)

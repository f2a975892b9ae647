"""A pickle holds a tree's arrays as bytes, and nothing in them is trusted."""

import copy
import json
import pickle
import random
from dataclasses import replace

import numpy as np
import pytest
from handmade import make_tree, random_rows, random_tree
from json_damage import JUNK, places
from loan_table import RISK, X
from places import DATA

import arbor
from arbor.backend import CodedTable, Splitter
from arbor.base.schema import Input
from arbor.modelfile.read import from_json
from arbor.modelfile.write import to_json


def opened(state):
    tree = arbor.Tree.__new__(arbor.Tree)
    tree.__setstate__((tuple(state), None))
    return tree


def validated():
    return arbor.TreeRegressor(max_surrogates=1, max_depth=3).fit(X, RISK, X_val=X[::2], y_val=RISK[::2]).tree_


def test_copies_are_saved_as_the_same_file():
    for tree in (validated(), arbor.TreeRegressor().fit(X, RISK).tree_, random_tree(0).pruned([1])):
        for again in (pickle.loads(pickle.dumps(tree)), copy.deepcopy(tree), copy.copy(tree)):
            assert to_json(again) == to_json(tree)


def test_the_first_version_of_the_arrays_still_opens():
    """Its files must never be written again."""
    tree = pickle.loads((DATA / "arrays-version-1.pickle").read_bytes())
    assert to_json(tree) == to_json(arbor.load(DATA / "arrays-version-1.json"))


def test_padding_stays_out_of_a_pickle():
    tree = random_tree(0)
    arrays = {}
    for name in ("rules", "entries"):
        own = getattr(tree.nodes, name)
        arrays[name] = np.full(own.nbytes, 0xAB, np.uint8).view(own.dtype)
        for field in own.dtype.names:
            arrays[name][field] = own[field]
    assert pickle.dumps(tree.replace(nodes=replace(tree.nodes, **arrays))) == pickle.dumps(tree)


def test_equal_levels_of_other_types_stay_apart():
    inputs = [
        Input(name, "nominal", levels=own) for name, own in zip("abc", [(0, 1), (False, True), (0.0, 1.0)], strict=True)
    ]
    assert repr(pickle.loads(pickle.dumps(make_tree(inputs, (1, 2)))).inputs) == repr(tuple(inputs))


def test_the_trees_of_a_table_share_their_inputs():
    rows = np.random.default_rng(0).normal(size=(20, 2000))
    splitter = Splitter(CodedTable(rows), rows[:, 0], "squared_error", max_depth=1)
    trees = [splitter.grow() for _ in range(20)]
    assert len(pickle.dumps(trees)) < 2 * len(pickle.dumps(trees[0]))
    assert len({id(tree.inputs) for tree in pickle.loads(pickle.dumps(trees))}) == 1


def test_another_version_is_named():
    _, *rest = random_tree(0).__getstate__()[0]
    with pytest.raises(ValueError, match=r"version 2 .* upgrade"):
        opened([2, *rest])
    with pytest.raises(ValueError, match="damaged: it has no valid version"):
        opened(["1", *rest])


def damaged(state, rng):
    state = [*state[:3], dict(state[3])]
    if rng.random() < 0.2:
        document = json.loads(state[k := rng.choice([1, 2])])
        parent, key = rng.choice(list(places(document)))
        parent[key] = rng.choice(JUNK)
        state[k] = json.dumps(document)
        return state
    name = rng.choice([*state[3], *["links", "rules", "entries"] * 3])
    words = np.frombuffer(state[3][name], np.int32).copy()
    if rng.random() < 0.1:
        words = words[: -rng.choice([1, 2, 6, 7, 12])]
    elif len(words):
        at = rng.randrange(len(words))
        words[at] = rng.choice([-3, -2, -1, 0, 1, 2, 3, 50, 2**31 - 1, -(2**31), int(words[at]) ^ 1])
    state[3][name] = words.tobytes()
    return state


def test_a_damaged_pickle_is_refused_or_is_a_tree_that_a_file_could_hold():
    """The reader of files builds each node and rule anew, so it is the slow twin of the check on arrays."""
    rng, (_, frame) = random.Random(0), random_rows(0, 40)
    trees = [random_tree(seed) for seed in range(6)]
    cases = [
        (tree.replace(nodes=tree.nodes.pruned(tree.nodes.links["depth"] == 2)).pruned([1]), frame) for tree in trees
    ]
    cases = [(tree.__getstate__()[0], rows) for tree, rows in [*cases, (validated(), X[:40])]]
    n_opened = 0
    for _ in range(1500):
        state, rows = rng.choice(cases)
        try:
            tree = opened(damaged(state, rng)).full
        except ValueError as error:
            assert str(error).startswith("the pickled tree is damaged")
            continue
        n_opened += 1
        try:
            positions = tree.positions(rows)
            assert 0 <= positions.min() <= positions.max() < tree.n_nodes
            assert len(tree.predict(rows)) == len(rows)
            twin = arbor.Tree(**from_json(to_json(tree), "the file"))
        except (TypeError, ValueError) as error:  # the inputs may no longer be those of the rows, nor a cut a time
            assert "column" in str(error) or "cut" in str(error)
        else:
            assert (
                twin.nodes.links[["parent", "n_children"]].tolist()
                == tree.nodes.links[["parent", "n_children"]].tolist()
            )
    assert 100 < n_opened < 1000

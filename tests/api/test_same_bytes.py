"""A model has the same bytes on every platform.

After a change that is meant to alter models, record the digests anew by running this file with Python.
"""

import hashlib
import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from arbor import TreeClassifier, TreeRegressor
from arbor.modelfile.write import to_json

DIGESTS = Path(__file__).with_suffix(".json")
N_ROWS = 3000
CASES = {
    "default classes": (TreeClassifier(), "flag"),
    "default numbers": (TreeRegressor(), "amount"),
    "entropy": (TreeClassifier(criterion="entropy"), "grade"),
    "chi2": (TreeClassifier(criterion="chi2", max_branches=4, max_surrogates=2, max_competitors=2), "grade"),
    "f_test": (TreeRegressor(criterion="f_test", max_branches=3), "amount"),
    "poisson": (TreeRegressor(criterion="poisson"), "count"),
    "weighted classes": (TreeClassifier(class_weight="balanced"), "grade"),
    "weighted numbers": (TreeRegressor(missing="distribute"), "amount"),
    "whole entropy": (TreeClassifier(criterion="entropy", subtree="largest", min_samples_leaf=2), "flag"),
    "whole poisson": (TreeRegressor(criterion="poisson", subtree="largest", min_samples_leaf=2), "count"),
}


def digest(case):
    # Python promises the same sequence from random() for ever, and only exact arithmetic is applied to it.
    generator = random.Random(0)
    a, b, level, gap, noise, weights = np.array([[generator.random() for _ in range(N_ROWS)] for _ in range(6)])
    level = np.floor(12 * level).astype(int)
    X = {
        "a": np.where(gap < 0.1, np.nan, a),
        "b": np.floor(1000 * b) / 100,
        "level": [f"level {number}" for number in level],
    }
    score = 4 * a * (1 - a) + b * (level % 3) + 2 * noise
    targets = {"flag": score > 2, "grade": np.digitize(score, [1.5, 2, 3]), "amount": score, "count": np.floor(score)}
    model, target = CASES[case]
    tree = model.fit(X, targets[target], sample_weight=weights if "weighted" in case else None).tree_
    assert tree.n_leaves > 3
    return hashlib.sha256(to_json(tree.replace(record=replace(tree.record, version=None, defaults={})))).hexdigest()


@pytest.mark.parametrize("case", CASES)
def test_a_model_has_the_recorded_bytes(case):
    assert digest(case) == json.loads(DIGESTS.read_bytes())[case]


if __name__ == "__main__":
    DIGESTS.write_text(json.dumps({case: digest(case) for case in CASES}, indent=2) + "\n", newline="\n")

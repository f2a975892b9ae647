"""Kernel objects own C memory, which must be freed in the right order whatever order the collector takes."""

import os
import subprocess
import sys

import numpy as np
import pytest

from arbor._engine.search.flattening import flatten
from arbor._engine.search.growing_tree import GrowingTree
from arbor.backend import CodedTable, Splitter
from arbor.base.parallel import Workers
from arbor.growth.grow import ROOT, grow_leaves

# A traceback that is kept, as after Ctrl-C, makes such a cycle. The collector empties its oldest members first.
IN_A_CYCLE = """
import gc
import numpy as np
from arbor._engine.search.growing_tree import GrowingTree
from arbor.base.parallel import Workers
from arbor.growth.grow import ROOT, grow_leaves
from arbor.growth.options import Options
from arbor.growth.training import Training
from arbor.table import training_table
from arbor.table.target import encode_target

rng = np.random.default_rng(0)
target, y = encode_target(rng.normal(size=20_000), "interval")
training = Training(training_table(rng.normal(size=(len(y), 2))), target, y, Options(min_samples_leaf=1), None)
gc.disable()
tree = GrowingTree(training.store(Workers(1)), training.settings, ROOT)
grow_leaves(tree, [tree.root_leaf], None, Workers(1))
cycle = [tree]
cycle.append(cycle)
del tree, cycle
assert gc.collect() > 0
"""


def test_a_growing_tree_in_a_cycle_is_collected_safely():
    overwrites_freed_memory = os.environ | {"MALLOC_PERTURB_": "165"}
    assert subprocess.run([sys.executable, "-c", IN_A_CYCLE], env=overwrites_freed_memory, check=False).returncode == 0


def test_a_tree_whose_last_flattening_was_interrupted_is_not_read_again():
    x = np.arange(100.0)
    training = Splitter(CodedTable(x[:, None]), x, "squared_error")._training
    tree = GrowingTree(training.store(Workers(1)), training.settings, ROOT)
    grow_leaves(tree, [tree.root_leaf], None, Workers(1))

    def interrupted(copy_nodes, tasks):
        copy_nodes(tasks[0])
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        flatten(tree, interrupted, uses_up=True)
    with pytest.raises(ValueError, match="used up"):
        flatten(tree)

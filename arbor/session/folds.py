"""Cross-validation of a steered tree: each fold keeps the splits that the user fixed, and finds the others anew."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..base.parallel import Workers
from ..growth.folds import AUTO_FOLDS, default_folds
from ..growth.replay import Replay
from ..growth.training import Training
from ..model.choice import Pruning
from ..model.nodes import METHODS
from ..model.splicing import graft
from ..pruning.held_out import HeldOut
from ..pruning.trials import Trial, cross_validated
from ..tree import Tree


def with_folds(tree: Tree, training: Training, workers: Workers) -> Pruning:
    """The pruning of a whole tree, with the figures of its folds if there are rows enough for any."""
    pruning, seed = tree.sequence.pruning, training.settings.limits["seed"]
    fold_of_row = default_folds(training.y, len(training.target.classes), training.weights, AUTO_FOLDS, seed)
    fixed = tree.nodes.pruned(~_is_fixed(tree))
    searched = np.flatnonzero(fixed.is_leaf & np.isin(fixed.ids, tree.nodes.ids[tree.nodes.is_split])).tolist()
    data = HeldOut(training.table, training.y, training.weights)

    def test(fold: int) -> Trial:
        replay = Replay(training, fixed, range(len(fixed.ids)), workers, np.flatnonzero(fold_of_row != fold))
        replay.grow([replay.leaves[position] for position in searched], tree.depth)
        grown = replay.grown()
        nodes = replace(
            grown.nodes, ids=graft(fixed, grown.nodes, int(tree.nodes.ids.max()) + 1).ids
        )  # so that the locks apply
        grown = grown.replace(nodes=nodes, refuse_unseen=False, n_jobs=workers.n_threads)
        return Trial(grown, data.summaries(grown, np.flatnonzero(fold_of_row == fold)), pruning, (pruning.shrinkage,))

    folds = np.unique(fold_of_row[fold_of_row >= 0]).tolist()
    return cross_validated(tree, pruning, list(map(test, folds))) if len(folds) > 1 else pruning


def _is_fixed(tree: Tree) -> NDArray[np.bool_]:
    """By position: the manual and the locked splits, and those that lead to them."""
    nodes = tree.nodes
    fixed = np.isin(nodes.ids, tree.sequence.pruning.locked)
    fixed[nodes.is_split] |= nodes.rules["method"][nodes.links["first_rule"][nodes.is_split]] == METHODS.index("manual")
    fixed[nodes.ancestors(np.flatnonzero(fixed).tolist())] = True
    return fixed

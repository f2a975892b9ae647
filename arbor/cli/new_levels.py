"""Levels that a model never saw. They follow a default branch, so a file coded another way would score unnoticed."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ..base.quoting import quoted
from ..base.schema import UNKNOWN_LEVEL, Input, Label
from ..base.text import count_text, labels_text
from ..table.columns import scoring_table
from .console import Console

_N_EXAMPLES = 3


class NewLevels:
    """A tally over the batches of one file."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        self.inputs = [described for described in inputs if described.kind != "interval"]
        self.n_present: Counter[str] = Counter()
        self.n_new: Counter[str] = Counter()
        self.examples: dict[str, list[Label]] = {described.name: [] for described in self.inputs}

    def count(self, table: pa.Table) -> None:
        for described in self.inputs if len(table) else ():
            name = described.name
            codes, gaps, lookup = scoring_table(table.select([name]), (described,)).columns[0].arrays()
            assert lookup is not None
            rows = np.flatnonzero(codes >= 0 if gaps is None else (codes >= 0) & ~gaps)
            positions = lookup[codes[rows]]
            new = rows[positions == UNKNOWN_LEVEL]
            self.n_new[name] += len(new)
            self.n_present[name] += len(new) + int(np.count_nonzero(positions >= 0))
            firsts = np.sort(new[np.unique(codes[new], return_index=True)[1]])[: _N_EXAMPLES + 1]
            self.examples[name] = list(dict.fromkeys([*self.examples[name], *table[name].take(firsts).to_pylist()]))

    def conclude(self, path: str, console: Console, *, allowed: bool) -> None:
        """Warn of each column with new levels, and refuse one that has nothing else. One value proves nothing."""
        for described in self.inputs:
            name, n_new = described.name, self.n_new[described.name]
            examples = ", ".join(f"{quoted(label)}" for label in self.examples[name][:_N_EXAMPLES])
            if n_new == self.n_present[name] > 1 and not allowed:
                raise ValueError(
                    f"no value of column {name!r} is a level that the model knows: it has {examples}, and the model "
                    f"has {labels_text(described.levels, 5)}. Recode the column, or give --allow-new-levels"
                )
            if n_new:
                console.warn(
                    f"{path}: column {name!r} has a level new to the model in {count_text(n_new, 'row')}, "
                    f"such as {examples}"
                )

"""A data set as the inputs, target and frequencies of a tree."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..base.quoting import quoted
from ..base.schema import UNKNOWN_LEVEL, Floats, Input, Target
from ..datafiles.cells import Cells
from ..table.columns import scoring_table
from ..tree import Tree
from .columns import column_named, formatted, plain, respelled, sas_numbers
from .source import Note, Place
from .syntax import Item

LEAST_FREQUENCY = 1e-12


class Observations(NamedTuple):
    X: dict[str, Cells]
    y: dict[str, Cells]
    weights: Floats | None


def find_column(table: pa.Table, name: str) -> str | None:
    return next((own for own in table.column_names if own.upper() == name.upper()), None)


def usable(table: pa.Table, target: Item, frequency: Item | None, note: Note) -> tuple[pa.Table, Any]:
    """The rows with a target and a frequency above zero, and those frequencies."""
    kept = plain(table[column_named(target, table.column_names)]).is_valid().to_numpy()
    if n_dropped := len(table) - int(kept.sum()):
        note(
            target.place, f"left out {n_dropped:,} of {len(table):,} rows, where {quoted(target.value, 60)} is missing"
        )
    weights = None
    if frequency is not None:
        weights = sas_numbers(table[column_named(frequency, table.column_names)], frequency)
        counted = kept & (weights > LEAST_FREQUENCY)
        if n_dropped := int(kept.sum() - counted.sum()):
            note(
                frequency.place,
                f"left out {n_dropped:,} rows, where {quoted(frequency.value, 60)} is missing or not above 0",
            )
        kept, weights = counted, weights[counted]
    if not kept.any():
        raise target.place.error(f"no row with a value of {quoted(target.value, 60)} is left in the data set")
    return table if kept.all() else table.filter(kept), weights


def text_names(tree: Tree) -> list[str]:
    """The variables that a file must give as text, whatever they look like."""
    has_text_target = any(isinstance(label, str) for label in tree.target.classes)
    return [d.name for d in tree.inputs if d.value_type == "text"] + [tree.target.name] * has_text_target


def conformed(table: pa.Table, wanted: Sequence[Input | Target], place: Place) -> dict[str, Cells]:
    """Columns under a tree's names, with its spelling of their categories."""
    columns = {}
    for described in wanted:
        column = table[column_named(Item("NAME", described.name, place), table.column_names)]
        columns[described.name] = respelled(
            column, described.levels if isinstance(described, Input) else described.classes
        )
    return columns


def rows_for(
    tree: Tree, inputs: Sequence[Input], table: pa.Table, frequency: Item | None, place: Place, note: Note
) -> Observations:
    """Rows to assess a tree on. They are weighted if they have the training data's FREQ variable."""
    if frequency is not None and find_column(table, frequency.value) is None:
        note(place, f"the data set has no {quoted(frequency.value, 60)}, so each of its rows counts once")
        frequency = None
    frequency = frequency and frequency._replace(place=place)
    table, weights = usable(table, Item("NAME", tree.target.name, place), frequency, note)
    y = conformed(table, [tree.target], place)
    return Observations(
        conformed(table, inputs, place) or y, y, weights
    )  # a root reads no input, but X must give the length


def of_known_classes(tree: Tree, table: pa.Table, place: Place, note: Note) -> pa.Table:
    """Without the rows of a class that training lacked: like those with no class, they have no residuals."""
    if not tree.target.classes:
        return table
    [column] = conformed(table, [tree.target], place).values()
    labels, known = pc.unique(column).drop_null(), set(map(formatted, tree.target.classes))
    new = labels.filter(pa.array([formatted(label) not in known for label in labels.to_pylist()], pa.bool_()))
    if not len(new):
        return table
    kept = table.filter(pc.invert(pc.is_in(column, new)))
    n_left_out = len(table) - len(kept)
    note(
        place, f"OUTFIT leaves out {n_left_out:,} rows of classes that training lacked: {quoted(new.to_pylist(), 200)}"
    )
    return kept


def with_new_levels_missing(tree: Tree, rows: Observations, place: Place, note: Note) -> Observations:
    """For further training, if that moves no row: the rules of programs treat a new level as missing already."""
    X, names = dict(rows.X), []
    for described, column in zip(tree.inputs, scoring_table(X, tree.inputs).columns, strict=True):
        codes, gaps, lookup = column.arrays()
        if lookup is not None and UNKNOWN_LEVEL in lookup:
            is_new = np.isin(codes, np.flatnonzero(lookup == UNKNOWN_LEVEL)) & (True if gaps is None else ~gaps)
            X[described.name] = pc.if_else(is_new, None, X[described.name])
            names.append(described.name)
    if not names or not np.array_equal(tree.full.positions(X), tree.full.positions(rows.X)):
        return rows
    note(place, f"values of {quoted(names, 200)} that the model was not trained on count as missing")
    return rows._replace(X=X)

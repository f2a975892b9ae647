"""The data sets and files of one run. What a program makes stays in memory until all of it has succeeded."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from ..base.files import spare_inputs, write_bytes
from ..base.quoting import quoted
from ..datafiles.layout import refuse_duplicates
from ..datafiles.options import ReadOptions
from ..datafiles.read import read_table
from ..datafiles.write import write_table
from ..table.series import is_a
from ..tree import Tree, load
from .columns import column_named, is_text, listed_columns
from .source import Note, Place, nearest
from .statements import DataSet
from .syntax import Item
from .where import rows_where

_FILE_NAME = re.compile(r"\w[\w .-]{0,100}")
NULL = "_null_"


class SavedModel(NamedTuple):
    tree: Tree
    #: The growth options and each input's MISSING= that it was saved under, in a program's words. A file has none.
    growth: Mapping[str, Any] = {}
    policies: Mapping[str, str] = {}


class Library:
    def __init__(self, data: Mapping[str, Any], out: Path | None, read_options: ReadOptions, note: Note) -> None:
        self.given = {str(name).lower().removeprefix("work."): source for name, source in data.items()}
        if len(self.given) < len(data):
            raise ValueError("two names in data differ only in letter case: give each data set its own")
        self.out, self.read_options, self.note = out, read_options, note
        self.sources = [Path(source) for source in self.given.values() if isinstance(source, str | os.PathLike)]
        #: Tables and models by full name, and everything by the name of its file.
        self.made: dict[str, pa.Table | SavedModel] = {}
        self.files: dict[str, pa.Table | SavedModel | str] = {}
        self.filerefs: dict[str, str] = {}
        self._claims: dict[str, str] = {}
        self._tables: dict[int, pa.Table] = {}

    def find(self, data: DataSet, made: Mapping[str, Any]) -> Any:
        """A library counts only as far as it tells two data sets apart."""
        for name in (data.full_name, data.name):
            for known in (made, self.given):
                if name in known:
                    return known[name]
        names = [*made, *self.given]
        raise data.place.error(
            f"there is no data set {data.full_name!r}: give it as --data {data.name}=FILE, or in `data`"
            + nearest(data.full_name, names)
        )

    def claim(self, file: str, owner: str, place: Place) -> None:
        """Refuse an output file that would take the place of another, of an input, or of something elsewhere."""
        if self._claims.setdefault(file.lower(), owner) != owner:
            raise place.error(f"{owner} and {self._claims[file.lower()]} would both be written to {file}: rename one")
        if self.out is not None and os.path.lexists(path := self.out / file):
            if path.is_symlink() or not path.is_file():
                raise place.error(f"{os.fspath(path)!r} is a link or a folder, which arbor does not write through")
            try:
                spare_inputs(path, self.sources)
            except ValueError as error:
                raise place.error(str(error)) from None

    def file_name(self, item: Item) -> str:
        """Only the last part of a path counts, so that every file lands in the output folder."""
        path = item.value if item.kind == "STRING" else self.filerefs.get(item.word, f"{item.value.lower()}.sas")
        name = re.split(r"[/\\:]", path)[-1].strip()
        if not _FILE_NAME.fullmatch(name):
            raise item.place.error(f"{quoted(name, 60)} is no file name of letters, digits, blanks, points and dashes")
        if name != path:
            self.note(item.place, f"{quoted(path, 200)} is written as {name} in the output folder")
        return name

    def read(self, data: DataSet, as_text: Collection[str] = ()) -> pa.Table:
        """A table under its data set options. In a file, the columns `as_text` keep their spelling."""
        source = self.find(data, self.made)
        if isinstance(source, SavedModel | Tree):
            raise data.place.error(f"{data.full_name!r} is a model, and a table is needed here")
        try:
            if id(source) not in self._tables and not isinstance(source, pa.Table):
                self._tables[id(source)] = self._load(source, data.place)
            table = self._tables.get(id(source), source)
            refuse_duplicates(table.column_names)
            wanted = {name.upper() for name in as_text} if isinstance(source, str | os.PathLike) else ()
            for j, name in enumerate(table.column_names):
                if name.upper() in wanted and not is_text(table[j]):
                    options = replace(self.read_options, types={name: "text"})
                    table = table.set_column(j, name, read_table(source, options, columns=[name]).table[name])
        except (OSError, TypeError, ValueError, pa.ArrowException) as error:
            raise data.place.error(f"cannot read the data set {data.full_name!r}: " + str(error)) from error
        return _with_options(table, data.options)

    def _load(self, source: Any, place: Place) -> pa.Table:
        if is_a(source, "pandas", "DataFrame"):
            return pa.Table.from_pandas(source, preserve_index=False)
        if not isinstance(source, str | os.PathLike):
            return pa.table(source)
        dataset = read_table(source, self.read_options)
        for remark in (*dataset.notes, *(f"{c.name!r}: " + c.warning for c in dataset.columns if c.warning)):
            self.note(place, remark)
        return dataset.table

    def read_model(self, data: DataSet) -> SavedModel:
        source = self.find(data, self.made)
        if isinstance(source, SavedModel):
            return source
        tree = load(source) if isinstance(source, str | os.PathLike) else getattr(source, "tree_", source)
        if not isinstance(tree, Tree):
            raise data.place.error(
                f"{data.full_name!r} is no model: INMODEL= takes what SAVE MODEL= or Tree.save wrote"
            )
        if tree.target.outputs:
            raise data.place.error(f"{data.full_name!r} has several outputs, which INMODEL= does not support")
        if tree.actions is not None:
            raise data.place.error(f"{data.full_name!r} has assigned actions, which INMODEL= does not support")
        return SavedModel(tree)

    def put(self, data: DataSet, content: pa.Table | SavedModel) -> None:
        if data.name != NULL:
            content = content if isinstance(content, SavedModel) else _with_options(content, data.options)
            self.made[data.full_name] = self.files[file_of(data, isinstance(content, SavedModel))] = content

    def write(self) -> list[Path]:
        if self.out is None:
            return []
        self.out.mkdir(parents=True, exist_ok=True)
        for name, content in self.files.items():
            if isinstance(content, SavedModel):
                content.tree.save(self.out / name)
            elif isinstance(content, str):
                write_bytes(self.out / name, content.encode())
            else:
                write_table(content, self.out / name)
        return [self.out / name for name in self.files]


def file_of(data: DataSet, is_model: bool) -> str:
    return data.name + (".json" if is_model else ".csv")


def _with_options(table: pa.Table, options: dict[str, Any]) -> pa.Table:
    """In SAS's order: KEEP and DROP, RENAME, WHERE, then FIRSTOBS and OBS."""
    kept = set(listed_columns(options["KEEP"], table) if "KEEP" in options else table.column_names)
    kept -= set(listed_columns(options.get("DROP", ()), table))
    table = table.select([name for name in table.column_names if name in kept])
    renamed = {column_named(old, table.column_names): new for old, new in options.get("RENAME", ())}
    names = [renamed[name].value if name in renamed else name for name in table.column_names]
    for new in renamed.values():
        if [name.upper() for name in names].count(new.word) > 1:
            raise new.place.error(f"the data set would have two variables named {quoted(new.value, 60)}")
    table = table.rename_columns(names)
    for condition in options.get("WHERE", ()):
        table = rows_where(table, condition)
    last = options.get("OBS", "MAX")
    return table[options.get("FIRSTOBS", 1) - 1 : None if last == "MAX" else last]

"""One PROC step: set-up, then training, then assessment and output."""

from collections.abc import MutableMapping
from itertools import groupby
from typing import Any

from ..base.quoting import quoted
from ..base.schema import Input
from ..measures import Measure
from ..session.history import History
from ..session.session import Session
from ..tree import Tree
from . import fit_tables, node_tables, scoring
from .columns import column_named, cut_of, formatted, level_named
from .growth import updated
from .library import Library, SavedModel
from .rows import Observations, find_column, of_known_classes, rows_for, text_names, usable
from .scoring_code import scoring_code
from .set_up import SetUp
from .statements import Statement
from .syntax import Item
from .vocabulary import MAX_DEPTH, TRAINING

_MEASURES = {"ASE": "squared_error", "MISC": "misclassification", "LIFT": "lift", "LIFTPROFIT": "lift_profit"}


class ProcStep:
    """Each statement is carried out by the method of its name, such as `_train` for TRAIN."""

    def __init__(self, set_up: SetUp, library: Library, macros: MutableMapping[str, str], log: list[str]) -> None:
        self.set_up, self.library, self.note, self.macros, self.log = set_up, library, library.note, macros, log
        self.session: Session = set_up.session
        self.growth = History(set_up.growth)
        self.validation: Observations | None = None
        self.assess_options = {name: set_up.proc.options[name] for name in set_up.proc.options.keys() & {"EVENT"}}
        is_loaded = "INMODEL" in set_up.proc.options
        self.must_grow = self.tree.full.n_nodes == 1 and set_up.rows is not None
        #: A saved model keeps the subtree that it was saved with, until it is trained or assessed again.
        self.is_assessed = is_loaded and not self.must_grow
        self.keeps_measure = is_loaded and self.tree.sequence.method == "best_of_size"

    @property
    def tree(self) -> Tree:
        return self.session.tree

    def execute(self, statement: Statement) -> None:
        carry_out = getattr(self, "_" + statement.name.lower())
        if statement.name in TRAINING:
            self.must_grow = False
        elif statement.name != "ASSESS":
            self.finish()
        if statement.name in TRAINING.keys() - {"INTERACT", "UNDO", "REDO"}:
            if self.set_up.rows is None and statement.name != "PRUNE":
                raise statement.place.error(
                    f"{statement.name} needs the training data: add DATA= to the PROC statement"
                )
            if self.tree.full_nodes is not None:
                self.note(
                    statement.place, "training goes on from the selected subtree: INTERACT LARGEST keeps all nodes"
                )
            self._reuse_ids()
            with self.session.step(), self.growth.step():
                carry_out(statement)
        else:
            carry_out(statement)
        self.is_assessed &= statement.name not in TRAINING

    def finish(self) -> None:
        """What the first output statement implies: growth if there was none, then assessment and the best subtree."""
        if self.must_grow:
            self._reuse_ids()
            self.session.train()
        if not self.is_assessed:
            given = self.assess_options
            with self.session.step(undoable=False):
                if "NOVALIDATA" in given:
                    self.session.forget_validation()
                X, y, weights = self.validation or (None, None, None)
                self.session.assess(
                    X, y, weights, measure=self._measure(), sequence="best_of_size", selection="min",
                    ties="first_branch", prune_on_validation=given.get("PRUNEDATA") != "TRAIN",
                )  # fmt: skip
                self.session.subtree("best")
        self.must_grow, self.is_assessed = False, True

    def _reuse_ids(self) -> None:
        """A program is written before it runs, so its new nodes follow the highest id that is left in the tree."""
        self.session.next_id = int(self.tree.nodes.ids.max()) + 1

    def _measure(self) -> Measure:
        given, tree = self.assess_options, self.tree
        profit = None if tree.decisions is None else "cost" if tree.decisions.given_as_costs else "profit"
        name = profit or ("misclassification" if tree.target.classes else "squared_error")
        default = Measure(name, self.set_up.event, priors=False)
        name, event, proportion, priors = tree.sequence.measure if self.keeps_measure else default
        if "MEASURE" in given:
            name = _MEASURES.get(given["MEASURE"], profit or "profit")
        if "EVENT" in given:
            event = level_named(given["EVENT"], tree.target.classes, tree.target.name)
        priors = "PRIORS" in given or (bool(priors) and "NOPRIORS" not in given)
        return Measure(name, event, given.get("PROPORTION", proportion), priors)

    def _assess(self, statement: Statement) -> None:
        options, tree = statement.options, self.tree
        measure = options.get("MEASURE", "")
        if (measure == "MISC" and not tree.target.classes) or ("PROFIT" in measure and tree.decisions is None):
            needs = "a target with classes" if measure == "MISC" else "a DECISION statement with DECVARS="
            raise statement.error("MEASURE", f"MEASURE={measure} needs {needs}")
        opposites = {name.removeprefix("NO") if name.startswith("NO") else "NO" + name for name in options}
        self.assess_options = {k: value for k, value in self.assess_options.items() if k not in opposites} | options
        if data := options.get("VALIDATA"):
            table = self.library.read(data, text_names(tree))
            self.validation = rows_for(tree, tree.inputs, table, self.set_up.frequency, data.place, self.note)
        elif "NOVALIDATA" in options:
            self.validation = None
        self.is_assessed = False
        self.finish()
        if options.get("PRUNEDATA") == "VALID" and self.tree.validation is None:
            raise statement.error("PRUNEDATA", "PRUNEDATA=VALID needs VALIDATA=")

    def _subtree(self, statement: Statement) -> None:
        options = statement.options
        with self.session.step(undoable=False):
            self.session.subtree(options.get("NLEAVES", "largest" if "LARGEST" in options else "best"))

    def _interact(self, statement: Statement) -> None:
        if "NLEAVES" in statement.options:
            self.finish()
        if statement.options.keys() & {"LARGEST", "NLEAVES"}:
            self._subtree(statement)
        with self.session.step(undoable=False):
            self.session.prune([])  # discards the nodes outside the subtree

    def _nodes(self, statement: Statement, *, leaves: bool = True) -> list[int] | None:
        """The Session's ids, which count from 0."""
        options, ids = statement.options, set(self.tree.nodes.ids.tolist())
        items = (
            [Item("NUMBER", options["NODE"], statement.places["NODE"])] if "NODE" in options else options.get("NODES")
        )
        for item in items or ():
            if item.value - 1 not in ids:
                listed = ", ".join(str(leaf + 1) for leaf in self.session.leaves[:20])
                raise item.place.error(f"the tree has no node {item.value}; its leaves include {listed}")
            if leaves and not self.tree.node(int(item.value) - 1).is_leaf:
                raise item.place.error(f"node {item.value} is not a leaf: PRUNE it first")
        return None if items is None else [int(item.value) - 1 for item in items]

    def _options(self, statement: Statement) -> dict[str, Any]:
        self.growth.push(updated(self.growth.state, statement, self.tree.target.kind, self.note))
        return self.set_up.options(self.growth.state)

    def _train(self, statement: Statement) -> None:
        depth = statement.options.get("MAXNEWDEPTH", "MAX")
        self.session.train(
            self._nodes(statement), max_new_depth=MAX_DEPTH if depth == "MAX" else depth, **self._options(statement)
        )

    def _search(self, statement: Statement) -> None:
        self.session.train(max_new_depth=0, **self._options(statement))
        self.session.search_leaves(self._nodes(statement), n_rules=self.session.options.max_competitors + 1)

    def _branch(self, statement: Statement) -> None:
        if not self.session.branch(self._nodes(statement), one="ONE" in statement.options):
            self.note(statement.place, "no rule was found, so there are no new branches")

    def _split(self, statement: Statement) -> None:
        [node] = self._nodes(statement) or []
        act = self.session.split if statement.name == "SPLIT" else self.session.set_rule
        if not act(node, **self._rule(statement)):
            self.note(statement.place, f"no rule was found for node {node + 1}")

    _setrule = _split

    def _rule(self, statement: Statement) -> dict[str, Any]:
        options, inputs = statement.options, {described.name: described for described in self.tree.inputs}
        if "VAR" not in options:
            return {}
        described = inputs[column_named(options["VAR"], list(inputs), "there is no input")]
        missing = "only" if "MISSONLY" in options else "distribute" if "MISSDISTRIBUTE" in options else None
        arguments = {
            "input": described.name,
            "missing": options["MISSBRANCH"] - 1 if "MISSBRANCH" in options else missing,
        }
        return arguments | (self._values(statement, described) if statement.items else {})

    def _values(self, statement: Statement, described: Input) -> dict[str, Any]:
        name, items = described.name, statement.items
        if described.kind == "nominal":
            runs = [list(run) for is_comma, run in groupby(items, lambda item: item.kind == "COMMA") if not is_comma]
            groups = [[level_named(item, described.levels, name) for item in run] for run in runs]
            unlisted = sorted(map(formatted, set(described.levels).difference(*groups)))
            if unlisted and (len(groups) > 1 or "MISSONLY" in statement.options):
                self.note(
                    statement.place, f"the values {quoted(unlisted, 200)} are not listed, so they count as missing"
                )
            return {"groups": groups}
        for item in items:
            if item.kind == "COMMA" and described.kind == "ordinal":
                raise item.place.error(
                    f"{quoted(name, 60)} is ordinal: list the lowest value of each upper branch, without commas"
                )
            if item.kind == "STRING" and described.kind == "interval":
                raise item.place.error(f"{quoted(name, 60)} is an interval, so its cuts are numbers without quotes")
        if described.kind == "ordinal":
            return {"cuts": [level_named(item, described.levels, name) for item in items]}
        assert self.set_up.rows is not None
        return {"cuts": [cut_of(item, described, self.set_up.rows.X[name]) for item in items if item.kind != "COMMA"]}

    def _prune(self, statement: Statement) -> None:
        self.session.prune(self._nodes(statement, leaves=False) or ())

    def _undo(self, statement: Statement) -> None:
        self.session.undo()
        self.growth.undo()

    def _redo(self, statement: Statement) -> None:
        self.session.redo()
        self.growth.redo()

    def _save(self, statement: Statement) -> None:
        tree = self.tree
        makers = {
            "MODEL": lambda: SavedModel(tree, self.growth.state, self.set_up.policies),
            "IMPORTANCE": lambda: fit_tables.importance(tree),
            "SEQUENCE": lambda: fit_tables.sequence(tree, self.set_up.rows, self.validation),
            "SUMMARY": lambda: fit_tables.summary(tree),
            "NODESTATS": lambda: node_tables.node_statistics(tree),
            "TOPOLOGY": lambda: node_tables.topology(tree),
            "STATSBYNODE": lambda: node_tables.statistics_by_node(tree),
            "RULES": lambda: node_tables.rules(tree, self.session.candidates),
            "PATH": lambda: node_tables.paths(tree, with_missing=True),
            "PATHLISTNONMISSING": lambda: node_tables.paths(tree, with_missing=False),
        }
        for name, data in statement.options.items():
            self.library.put(data, makers[name]())

    def _score(self, statement: Statement) -> None:
        options, tree = statement.options, self.tree
        data = options.get("DATA")
        table = self.library.read(data, text_names(tree)) if data else self.set_up.table
        if table is None:
            raise statement.place.error("SCORE needs DATA=, as the PROC statement has none")
        role, place = options.get("ROLE", "SCORE" if data else "TRAIN"), data.place if data else statement.place
        if role != "SCORE" and find_column(table, tree.target.name):
            table = usable(table, Item("NAME", tree.target.name, place), None, self.note)[0]
        if "OUT" in options:
            self.library.put(options["OUT"], scoring.scored(tree, table, options, place))
        if "OUTFIT" in options:
            table = of_known_classes(tree, table, place, self.note)
            rows = rows_for(tree, tree.used_inputs, table, self.set_up.frequency, place, self.note)
            self.library.put(options["OUTFIT"], fit_tables.fit(tree, rows, {"VALID": "V", "TEST": "T"}.get(role, "")))
        if not options.keys() & {"OUT", "OUTFIT"}:
            self.note(statement.place, "SCORE makes nothing without OUT= or OUTFIT=")

    def _code(self, statement: Statement) -> None:
        self._write(statement, scoring_code(self.tree, statement))

    def _describe(self, statement: Statement) -> None:
        self._write(statement, node_tables.description(self.tree))

    def _write(self, statement: Statement, text: str) -> None:
        file = statement.options.get("FILE")
        if file is None or is_log(file):
            self.log.append(text)
        else:
            self.library.files[self.library.file_name(file)] = text

    def _makemacro(self, statement: Statement) -> None:
        self.macros[statement.options["NLEAVES"].word] = str(self.tree.n_leaves)


def is_log(file: Item) -> bool:
    return file.kind == "NAME" and file.word in ("LOG", "PRINT")

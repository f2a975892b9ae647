"""The session that `arbor edit` works on, for the command and for the scripts that are taken away from it."""

import os
from argparse import Namespace
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..base.declarations import declarations
from ..base.outputs import refuse_several
from ..base.schema import Input, Target
from ..datafiles.read import resolve
from ..growth.options import Options, SelectionOptions
from ..modelfile.read import from_json
from ..modelfile.write import to_json
from ..session.session import Session
from ..table.columns import training_table
from ..tree import Tree, load
from . import flags, settings
from .console import Console
from .data import Labelled, column, given, naming, read_for_inputs, read_labelled
from .fitting import as_told, encoded_target, inputs_of, read_to_fit
from .parser import parse
from .source import as_fitted

# The flags that say what a model has already settled.
_SETTLED = ("inputs", "ignore", "types", "target_order", "special_codes")


class Opened(NamedTuple):
    session: Session
    #: The row arguments of `assess`.
    validation: dict[str, Any] | None


class _FileSession(Session):
    def note(self, args: Namespace) -> None:
        """Before any step, so that the model carries it however it leaves the editor."""
        self._commit(tree=as_told(self.tree, args))


def open_session(words: Sequence[str], folder: str = "", saved: str | None = None) -> Opened:
    """The session and the validation rows with which `arbor edit` starts, given these words in this folder.

    `saved` is the text of a model to go on from. The file that -o names is neither read nor written.
    """
    args = parse(["edit", *words])
    for name, path in given(args, ["file", "validation", "model"]).items():
        setattr(args, name, path and os.path.join(folder, path))
    earlier = None if saved is None else Tree(**from_json(saved.encode(), "the saved model"))
    return opened(args, Console(quiet=True), earlier)


def opening_text(args: Namespace, earlier: Tree | None) -> str:
    """The start of a script. It holds the tree that was reopened, since each step replaces that file."""
    lines = ["from arbor.cli.sessions import open_session", ""]
    arguments = [repr(args.words[1:]), f"folder={os.getcwd()!r}"]
    if earlier is not None:
        text = to_json(earlier).decode().splitlines(keepends=True)
        lines += ["# The model as it was when the editor opened.", "saved = (", *(f"    {s!r}" for s in text), ")"]
        arguments.append("saved=saved")
    lines += ["# Reads the files as arbor edit did.", "session, validation = open_session("]
    return "\n".join([*lines, *(f"    {argument}," for argument in arguments), ")"])


def opened(args: Namespace, console: Console, earlier: Tree | None) -> Opened:
    """`earlier` is the tree that the same command left, which takes the place of the one that it would start with."""
    start, fresh = None, dict[str, Any]()
    if args.model is None:
        data, roles = read_to_fit(args, console)
        weights = (column(data, vars(args).get(name)) for name in ("sample_weight", "exposure"))
        rows = Labelled(inputs_of(data, roles), column(data, args.target), *weights)
        target, _ = encoded_target(args, rows.y, data.table.column_names)
        fresh.update(target_kind=target.kind, target_order=settings.target_order(args, rows.y), event=target.event)
        fresh.update(special_codes=settings.special_codes(args, rows.X))
        inputs = rows.X.column_names
    else:
        start = load(args.model)
        args, rows = _read_for_model(start, args, console)
        target, inputs = start.target, [described.name for described in start.inputs]
    if earlier is not None:
        _refuse_other_columns(start := earlier, target, inputs, args.output)
        if args.model is None and given(args, _SETTLED):
            asked = training_table(rows.X, special_codes=fresh["special_codes"]).inputs
            _refuse_other_types(earlier, target, asked, args.output)
    chosen = settings.growth_options(args, inputs, target)
    options = {name: getattr(chosen, name) for name in given(args, declarations(Options))}
    options.update(sample_weight=rows.sample_weight, exposure=rows.exposure, n_jobs=vars(args).get("n_jobs"))
    with console.progress("Preparing"):
        if start is None:
            session = _FileSession(rows.X, rows.y, **fresh, **options)
        else:
            start = start.replace(target=settings.with_given_event(args, start.target))
            session = _FileSession.resume(start, rows.X, rows.y, **options)
    session.note(args)
    return Opened(session, _assess(session, args, console))


def _read_for_model(model: Tree, args: Namespace, console: Console) -> tuple[Namespace, Labelled]:
    """The command line with the model's own options, and the rows with every input, since any may be split on."""
    refuse_several(model.target, "arbor edit", "use the model from Python")
    for name in given(args, _SETTLED):
        raise ValueError(f"{flags.FLAGS[name]} does not go with --model, which has its own columns: leave one out")
    try:
        resolve(args.target, [model.target.name])
    except ValueError:
        raise ValueError(f"{args.model} predicts {model.target.name!r}, not {args.target!r}") from None
    args = as_fitted(model, args.file, args, console, weighs=True)
    return args, read_for_inputs(model, model.inputs, args.file, args, console)


def _refuse_other_columns(earlier: Tree, target: Target, inputs: Sequence[str], path: str) -> None:
    names = {described.name for described in earlier.inputs}
    if (earlier.target.name, earlier.target.kind) != (target.name, target.kind) or names != set(inputs):
        raise ValueError(
            f"{path} holds a tree with another target or other inputs, and would be overwritten: give -o another name"
        )


def _refuse_other_types(earlier: Tree, target: Target, inputs: Sequence[Input], path: str) -> None:
    saved = {described.name: described for described in earlier.inputs}
    # Newer rows may have further levels, which an ordinal input takes as special codes.
    names = [
        own.name
        for own in inputs
        if own.kind != saved[own.name].kind or not set(own.special) <= set(saved[own.name].special)
    ]
    saved_order = tuple([label for label in earlier.target.classes if label in target.classes])
    if target.kind == "ordinal" and saved_order != target.classes:
        names.append(target.name)
    if names:
        raise ValueError(
            f"{path} holds a tree with another type, order or special codes for {names[0]!r}: leave out that option "
            "to go on, or give -o another name"
        )


def _assess(session: Session, args: Namespace, console: Console) -> dict[str, Any] | None:
    """Set what subtrees are judged on and by. It is part of the start, and so cannot be undone."""
    tree, validation = session.tree, None
    arguments = given(args, ["sequence", "selection"])
    if given(args, ["measure", "proportion", "with_priors", "ignore_priors"]):
        arguments["measure"] = settings.selection_options(args, SelectionOptions(measure=tree.sequence.measure)).measure
    if "validation" in args:
        validation = read_labelled(args.validation, tree.inputs, tree.target, args, console)._asdict()
    with session.step(undoable=False):
        if validation is not None:
            with naming(args.validation):
                session.assess(**validation)
        if arguments:
            session.assess(**arguments)
    return validation

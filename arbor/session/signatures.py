"""The arguments of the methods of Session that take `**options`, spelled out for type checkers."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Concatenate, ParamSpec, TypeVar

from ..base.checks import is_whole
from ..base.quoting import quoted
from ..base.schema import Kind
from ..growth.options import Options, TableOptions, TargetOptions, ThreadOptions

NodeIds = int | Iterable[int]
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def listed_ids(nodes: NodeIds) -> list[int]:
    listed = list(nodes) if isinstance(nodes, Iterable) and not isinstance(nodes, str) else [nodes]
    for node in listed:
        if not is_whole(node):
            raise ValueError(f"a node is given by its id, a whole number, not by {quoted(node, 60)}")
    return list(map(int, listed))


def takes(
    arguments: Callable[Arguments, Any],
) -> Callable[[Callable[..., Result]], Callable[Concatenate[Any, Arguments], Result]]:
    """Have a type checker check the calls of a method as it would those of this class."""
    return lambda method: method


@dataclass
class Start(Options, TableOptions, TargetOptions, ThreadOptions):
    X: Any
    y: Any
    _: KW_ONLY
    sample_weight: Any = None
    exposure: Any = None
    target_kind: Kind | None = None


@dataclass
class Resume(Options, ThreadOptions):
    model: Any
    X: Any = None
    y: Any = None
    _: KW_ONLY
    sample_weight: Any = None
    exposure: Any = None


@dataclass
class Train(Options):
    nodes: NodeIds | None = None
    _: KW_ONLY
    max_new_depth: int | None = None

"""The address of a C function, from the objects that Python's tools keep one in."""

import ctypes
import re
import sys
from typing import Any, NamedTuple

from .._engine.core.custom import open_capsule

_C_NAMES: dict[Any, str] = {ctypes.c_double: "double", ctypes.c_int: "int", ctypes.c_void_p: "void *", None: "void"}


class Pointer(NamedTuple):
    address: int
    #: That of the user data which came with it, or 0.
    data: int


def pointer_of(function: Any, name: str, signature: str) -> Pointer | None:
    """None for a Python function. A C function must declare this signature, whose last argument may be any pointer."""
    inner = getattr(function, "ctypes", function)  # a numba cfunc
    if "scipy" in sys.modules and isinstance(inner, sys.modules["scipy"].LowLevelCallable):
        inner = tuple.__getitem__(inner, 0)  # its capsule
    if type(inner).__name__ == "PyCapsule":
        declared, address, data = open_capsule(inner)
    elif isinstance(inner, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        declared = f"{_c_name(inner.restype)} ({', '.join(map(_c_name, inner.argtypes or ()))})"
        address, data = ctypes.cast(inner, ctypes.c_void_p).value or 0, 0
    elif callable(function) and type(function).__module__ != "_cffi_backend":
        return None
    else:
        raise TypeError(
            f"{name} must be a Python function, or a C function as a ctypes pointer, a PyCapsule, a numba cfunc or a "
            f"scipy.LowLevelCallable, not {type(function).__name__}"
        )
    if _plain(declared) != _plain(signature):
        raise TypeError(f"{name} must have the signature {signature!r}, but it declares {declared!r}")
    if not address:
        raise ValueError(f"{name} is a null pointer")
    return Pointer(address, data)


def _c_name(kind: Any) -> str:
    if isinstance(kind, type) and issubclass(kind, ctypes._Pointer):
        return f"{_c_name(kind._type_)} *"
    return _C_NAMES.get(kind) or getattr(kind, "__name__", "?")


def _plain(signature: str) -> str:
    return re.sub(r",\w+\*\)$", ",void*)", re.sub(r"\bconst\b|\s", "", signature))

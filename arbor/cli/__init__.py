"""The `arbor` command. Each subcommand is a module with a function `run`, imported only once it is chosen."""

import errno
import os
import signal
import stat
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module

from .console import Console, refuse_overwriting
from .endings import refuse_foreign_ending
from .parser import parse
from .without_pandas import hide_pandas

# The arguments that name files to read.
_INPUTS = ("file", "model", "validation", "program")
# What -o names, where the command alone settles that.
_OUTPUTS = {"fit": "model", "edit": "model", "prune": "model", "report": "report"}
_OUTPUTS |= {"assign": "model", "recalibrate": "model"}
# Ctrl-C, a request to terminate, a closed terminal, and Ctrl-Break. No system has all four.
_ENDING_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, and give its exit status."""
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    args = parse(argv)
    if argv is None and "scheduler" not in args:
        hide_pandas()
    console = Console(as_json=args.json, quiet=args.quiet)
    with _noting_signals() as signals, warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: console.warn(str(message))
        try:
            refuse_overwriting(args.output, [vars(args).get(name) for name in _INPUTS])
            if args.command in _OUTPUTS:
                refuse_foreign_ending(args.output, _OUTPUTS[args.command])
            status = import_module(f".{args.command}", __name__).run(args, console)
            sys.stdout.flush()
        except BaseException as error:
            if signals:  # libraries turn an interrupt into errors of their own
                with suppress(OSError):  # the terminal may be gone
                    console.error("interrupted")
                return 128 + signals[0]
            if _is_closed_pipe(error):
                _discard_output()
                return 141  # as if ended by SIGPIPE, which Windows has no name for
            if not isinstance(error, ValueError | TypeError | OverflowError | OSError | ImportError | MemoryError):
                raise
            if os.environ.get("ARBOR_TRACEBACK"):
                raise
            console.error(_explained(error))
            return 1
    return status or 0


def _is_closed_pipe(error: BaseException) -> bool:
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        # Windows gives the same number for a bad file name.
        return error.filename is None and stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)
    return isinstance(error, BrokenPipeError)


def _explained(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "there is not enough memory: use fewer rows or columns"
    if isinstance(error, OSError) and error.strerror:
        return f"{os.fspath(error.filename)!r}: {error.strerror}" if error.filename else error.strerror
    return str(error)


@contextmanager
def _noting_signals() -> Iterator[list[int]]:
    """Make a request to terminate unwind as Ctrl-C does, so that no draft of an output stays behind."""
    received: list[int] = []

    def interrupt(number: int, _frame: object) -> None:
        received.append(number)
        # A closed terminal hangs up twice, and the second time must not cut the clearing up short.
        if len(received) == 1 or signal.Signals(number).name != "SIGHUP":
            raise KeyboardInterrupt

    heeded = [number for number in _ENDING_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, interrupt) for number in heeded}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _discard_output() -> None:
    """Python flushes standard output once more as it exits, which would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

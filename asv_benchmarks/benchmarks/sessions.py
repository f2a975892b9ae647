"""Interactive steps and programs. `python -m asv_benchmarks.benchmarks.sessions` compares the steps with a full fit."""

from collections.abc import Callable
from timeit import repeat
from typing import Any

import arbor

from .common import PROFILE, Benchmark, load
from .workloads import TABLES

PROGRAM = """
proc arboretum data=train criterion={criterion} maxdepth=10 leafsize=200;
   target y / level=binary;
   input x0-x9;
   input c0-c9 / level=nominal;
   save model=tree nodestats=nodes rules=rules sequence=sequence;
   score out=scored;
run;
"""

STEPS = [
    "search", "split", "forced split", "profiles", "preview of a cut", "preview of groups", "validated split", "train",
    "undo and redo",
]  # fmt: skip


def steps(size: str) -> dict[str, Callable[[], Any]]:
    """Each leaves the session as it found it."""
    data = load("mixed", size)
    model = TABLES["mixed"].estimator(data)
    options = {name: getattr(model, name) for name in ("criterion", "max_depth", "min_samples_leaf", "n_jobs")}
    session, searched, grown = (arbor.Session(data.X, data.y, **options) for _ in range(3))
    grown.train()
    validated, n_held = arbor.Session(data.X, data.y, **options), len(data.y) // 4
    validated.assess(data.X[:n_held], data.y[:n_held])
    levels = data.X["c9"].cat.categories[::2].tolist()
    return {
        "full fit": lambda: model.fit(data.X, data.y),
        "search": lambda: searched.search(0),
        "split": lambda: (session.split(0), session.undo()),
        "forced split": lambda: (session.split(0, "x1", cuts=[0.25]), session.undo()),
        "profiles": lambda: validated.profiles(0),
        "preview of a cut": lambda: validated.preview(0, "x1", cuts=[0.25]),
        "preview of groups": lambda: validated.preview(0, "c9", groups=[levels]),
        "validated split": lambda: (validated.split(0, "x1", cuts=[0.25]), validated.undo()),
        "train": lambda: session.train().undo(),
        "undo and redo": lambda: grown.undo().redo(),
    }


class Steps(Benchmark):
    params = (STEPS, PROFILE.sizes)
    param_names = ("step", "size")

    def setup(self, step: str, size: str) -> None:
        self.step = steps(size)[step]

    def time_step(self, step: str, size: str) -> None:
        self.step()


class Program(Benchmark):
    params = (["probchisq", "gini"], PROFILE.sizes)
    param_names = ("criterion", "size")

    def setup(self, criterion: str, size: str) -> None:
        data = load("mixed", size)
        self.program, self.data = PROGRAM.format(criterion=criterion), {"train": data.X.assign(y=data.y)}

    def time_run(self, criterion: str, size: str) -> None:
        arbor.run(self.program, self.data, n_jobs=2)


if __name__ == "__main__":
    seconds = {name: min(repeat(step, number=1, repeat=PROFILE.repeat)) for name, step in steps("large").items()}
    for name, own in seconds.items():
        print(f"{name:17} {own * 1000:9.3f} ms {own / seconds['full fit']:8.1%} of a full fit")

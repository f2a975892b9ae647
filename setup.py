"""Compile the kernels. ARBOR_CHECKED=1 turns on their index checks."""

import multiprocessing
import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("ARBOR_CHECKED") == "1"

# Fused multiply-add would let near-ties fall differently on different processors.
GNU_FLAGS = ["-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing"]
OPTIMISATION = "-O1" if CHECKED else "-O3"
# Workers that are not forked would each run this file again.
N_TRANSLATORS = os.cpu_count() if multiprocessing.get_start_method() == "fork" else 0

extensions = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        define_macros=[("ARBOR_CHECKED", str(int(CHECKED)))],
        extra_compile_args=[] if sys.platform == "win32" else [OPTIMISATION, *GNU_FLAGS],
    )
    for source in sorted(Path("arbor").rglob("*.pyx"))
]

setup(
    ext_modules=cythonize(
        extensions,
        nthreads=N_TRANSLATORS,
        build_dir="build/checked" if CHECKED else "build/generated",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "show_performance_hints": not CHECKED,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)

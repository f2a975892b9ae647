"""Another Cython package, built and run against arbor as a wheel installs it."""

import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from zipfile import ZipFile

import brute_force
import numpy as np
import pytest
from custom_scores import assert_every_split_is_best
from places import EXAMPLES, ROOT

from arbor.backend import CodedTable, get_include

pytestmark = pytest.mark.native("the platform's own C compiler")


# The project's own packaging rules choose the wheel's files. In place of compiling, this copies what is built.
SETUP = """
import shutil
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

class Copy(build_ext):
    def build_extension(self, extension):
        shutil.copy(extension.sources[0], self.get_ext_fullpath(extension.name))

modules = Path("arbor").rglob("*" + EXTENSION_SUFFIXES[0])
extensions = [Extension(path.as_posix().split(".")[0].replace("/", "."), [path.as_posix()]) for path in modules]
setup(ext_modules=extensions, cmdclass={"build_ext": Copy})
"""


def python(*arguments, folder, site=""):
    environment = os.environ | {"PYTHONPATH": str(site), "CFLAGS": "-O0 -g0"}  # optimising takes time
    run = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    shutil.copytree(Path(get_include(), "arbor"), source / "arbor")
    for name in ("pyproject.toml", "MANIFEST.in", "README.md"):
        shutil.copy(ROOT / name, source)
    (source / "setup.py").write_text(SETUP)
    python("-c", "from setuptools.build_meta import build_wheel; build_wheel('dist')", folder=source)
    with ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
    return site


@pytest.fixture(scope="module")
def package(site, tmp_path_factory):
    folder = shutil.copytree(ROOT / "examples" / "cython_package", tmp_path_factory.mktemp("built") / "stumps")
    python("setup.py", "build_ext", "--inplace", folder=folder, site=site)
    return folder


@pytest.fixture
def stumps(package, monkeypatch):
    monkeypatch.syspath_prepend(package)
    return import_module("stumps")


def test_another_package_runs_on_the_installed_wheel(site, package):
    program = """
import sys, numpy, stumps
print(stumps.group_levels(numpy.array([[7.0, 3], [3, 7], [2, 8]]))[1], sys.modules["arbor.kernels"].__file__)
"""
    assert python("-c", program, folder=package, site=site).startswith(f"[0, 1, 1] {site}")
    assert (site / "arbor" / "kernels.pxd").exists()


def test_another_package_partitions_counts(stumps):
    assert stumps.group_levels(np.array([[7.0, 3], [3, 7], [2, 8]])) == (pytest.approx(0.09), [0, 1, 1])
    with pytest.raises(ValueError, match="each count"):
        stumps.group_levels(np.array([[np.nan, 1]]))


@pytest.mark.parametrize("max_branches", [2, 3])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_another_package_cuts_columns_as_brute_force_does(stumps, n_classes, max_branches):
    rng = np.random.default_rng(n_classes)
    X = np.asfortranarray(rng.choice([-np.inf, -0.0, 0, 1, 2.5, 7, np.nan], (20, 12)))
    X[:, 0], X[:, 1], X[:, 2] = np.nan, 1, np.arange(20) % 5
    y, weights = rng.integers(n_classes or 9, size=20, dtype=np.int32), rng.choice([0, 0.3, 1, 2], 20)
    found = stumps.cut_columns(X, y if n_classes else y / 1, weights, n_classes, max_branches)
    node = brute_force.Node(y, weights, n_classes, "gini" if n_classes else "squared_error").take(weights > 0)
    for x, (gain, cuts, missing) in zip(X[weights > 0].T, found, strict=True):
        assert gain == pytest.approx(brute_force.best_gain(node, x, max_branches=max_branches), abs=1e-12)
        branches = np.where(np.isnan(x), missing, np.searchsorted(cuts, x, "right"))
        assert node.gain(branches) == pytest.approx(gain, abs=1e-12)


@pytest.mark.parametrize(
    ("y", "n_classes", "max_branches"),
    [(np.int32([0, 2]), 2, 2), (np.int32([0, -1]), 2, 2), (np.int32([0, 1]), -1, 2), (np.array([0, np.nan]), 0, 2),
     (np.array([0.0, 1]), 0, 51)],
)  # fmt: skip
def test_the_kernels_refuse_bad_values(stumps, y, n_classes, max_branches):
    with pytest.raises(ValueError, match="must be"):
        stumps.cut_columns(np.array([[0.0], [1]]), y, np.ones(2), n_classes, max_branches)


@pytest.fixture
def uplift(package, monkeypatch):
    """The example, and the keywords that give it the compiled criterion."""
    monkeypatch.syspath_prepend(package)
    monkeypatch.syspath_prepend(EXAMPLES)
    compiled = import_module("uplift_score")
    return import_module("uplift_tree"), {"score": compiled.score, "bound": compiled.bound}


@pytest.mark.parametrize("outcome", ["purchase", "profit"])
def test_the_uplift_tree_makes_the_splits_of_brute_force(uplift, outcome):
    example, compiled = uplift
    X, treated, bought, _ = example.campaign(400)
    y = bought * (1 if outcome == "purchase" else np.random.default_rng(0).normal(5, 10, 400))
    overall = y[treated].mean() - y[~treated].mean()

    def score(branch):
        rows, _, n_treated, treated_sum, total = branch
        if min(n_treated, rows - n_treated) < 10:
            return -np.inf
        return rows * (treated_sum / n_treated - (total - treated_sum) / (rows - n_treated) - overall) ** 2

    tree = example.uplift_splitter(CodedTable(X), treated, y, min_arm=10, max_depth=3, **compiled).grow()
    regions = np.unique(X["region"], return_inverse=True)[1]
    columns = [(X["age"] / 1, {}), (X["income"], {}), (regions / 1, {"nominal": True})]
    assert_every_split_is_best(tree, X, score, np.column_stack([treated, treated * y, y]), np.ones(400), columns, 3)
    for leaf in np.unique(leaves := tree.apply(X)):
        rows = leaves == leaf
        assert tree.predict(X, rows) == pytest.approx(y[rows & treated].mean() - y[rows & ~treated].mean())
    in_python = example.uplift_splitter(CodedTable(X), treated, y, min_arm=10, max_depth=3).grow()
    assert np.array_equal(in_python.apply(X), leaves)


def test_neither_threads_nor_the_bound_change_a_large_uplift_tree(uplift):
    example, compiled = uplift
    X, treated, bought, _ = example.campaign(150_000)
    table = CodedTable(X | {"noise": np.random.default_rng(1).normal(size=150_000)})
    trees = [
        example.uplift_splitter(table, treated, bought, max_depth=4, **compiled | changes).grow(n_jobs=n_jobs)
        for changes, n_jobs in (({}, 1), ({}, 3), ({"bound": None}, 2))
    ]
    assert trees[0] == trees[1] == trees[2]


def test_the_uplift_example_finds_the_planted_groups(package):
    printed = python(
        str(EXAMPLES / "uplift_tree.py"), folder=package, site=os.pathsep.join([str(package), get_include()])
    )
    assert "age < 39.5" in printed
    assert "region in {north, west}" in printed
    assert float(printed.split("new customers: ")[1].split()[0]) < 0.02

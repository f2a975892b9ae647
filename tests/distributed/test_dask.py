"""Fits on a real cluster of separate processes give the tree of one machine."""

import json
import os
import subprocess
import sys
import threading
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from growing import estimator, mixed_table, target_for

import arbor
from arbor import cli
from arbor._engine.rows.wire import collate, pack, unpack_sum

pytest.importorskip("dask.distributed")  # "distributed" alone would find this folder

import dask
import dask.array as da
import dask.dataframe as dd
import psutil

from arbor.distributed import scratch, site
from arbor.distributed.cluster import Cluster
from arbor.distributed.local import local_client
from arbor.table.chunks import LEAST_CHUNK_ROWS

N_ROWS = 3000


@pytest.fixture(scope="module")
def client():
    with local_client(n_workers=2, threads_per_worker=2, memory_limit="4GB") as client:
        yield client


@pytest.fixture(autouse=True)
def _connected(client):
    pass


def table(criterion="gini", n_rows=N_ROWS, n_classes=2):
    rng = np.random.default_rng(0)
    X, score = mixed_table(rng, n_rows)
    return X.assign(y=target_for(criterion, score, n_classes), w=rng.integers(0, 4, n_rows) / 2)


def joined(parts):
    """A Dask frame with exactly these partitions, whatever their types."""
    return dd.from_map(lambda i: parts[i], range(len(parts)), meta=parts[0][:0], enforce_metadata=False)


def cut(frame, *shares):
    edges = [0, *(int(share * len(frame)) for share in shares or (0.1, 0.1, 0.45, 0.8)), len(frame)]
    return [frame[start:stop] for start, stop in pairwise(edges)]


def fit_on(model, frame, weight=None, **arguments):
    X = frame.drop(columns=["y", "w"], errors="ignore")
    return model.fit(X, frame["y"], **({weight: frame["w"]} if weight else {}), **arguments).tree_


def assert_same(tree, expected):
    """The saved models are the same, but for the rounding of float sums."""
    assert expected.full.n_leaves > 2

    def saved(tree):
        floats, text = [], arbor.modelfile.write.to_json(tree)
        return json.loads(text, parse_float=lambda digits: floats.append(float(digits))), floats

    (structure, floats), (expected_structure, expected_floats) = saved(tree), saved(expected)
    assert structure == expected_structure
    np.testing.assert_allclose(floats, expected_floats, rtol=1e-9, atol=1e-9)


def assert_as_on_one_machine(model, parts, weight=None, whole=None):
    expected = fit_on(model, pd.concat(parts) if whole is None else whole, weight)
    assert_same(fit_on(model, joined(parts), weight), expected)


@pytest.mark.parametrize(
    ("criterion", "n_classes", "weight", "options"),
    [
        ("gini", 2, None, {"max_depth": 6}),
        ("entropy", 4, "sample_weight", {"max_surrogates": 2, "max_competitors": 2, "class_weight": {0: 0, 1: 3}}),
        ("chi2", 3, None, {"max_branches": 3, "special_codes": {"count": [-99]}, "priors": [0.5, 0.3, 0.2]}),
        ("gini", 3, None, {"max_leaf_nodes": 6, "node_size": 700, "target_order": "data", "max_features": 3}),
        ("squared_error", 0, "sample_weight", {"monotonic_cst": {"a": 1}, "min_weight_fraction_leaf": 0.05}),
        ("f_test", 0, None, {"missing": "distribute", "categorical_features": ["count"], "use_var_once": True}),
        ("poisson", 0, "sample_weight", {"cp": 0.002}),
        ("auto", 2, None, {"cut_points": {"a": [-1, 0.3]}, "round_cuts": {"near_a": 0.01}, "min_events_leaf": 30}),
        ("gamma", 0, "sample_weight", {"subtree": "best", "cv": 2}),
        ("tweedie", 0, "sample_weight", {"subtree": "best", "cv": 2, "power": 1.7}),
        ("auto", 2, "sample_weight", {"subtree": "best", "cv": 3, "random_state": 5}),
        ("squared_error", 0, None, {"subtree": "best", "cv": 2, "selection": "1se"}),
    ],
)
def test_the_tree_is_that_of_one_machine(criterion, n_classes, weight, options):
    model = estimator(criterion, **{"max_depth": 3, "min_samples_leaf": 20} | options)
    assert_as_on_one_machine(model, cut(table(criterion, n_classes=n_classes)), weight)


def test_a_weighted_default_fit_scouts_as_on_one_machine():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((1200, 2)), columns=["a", "b"])
    frame = frame.assign(y=(3 * frame.a + 2 * frame.b).astype(int), w=rng.uniform(0.5, 2, 1200))
    expected = fit_on(arbor.TreeClassifier(cv=2), frame, "sample_weight")
    assert (expected.criterion, expected.leaf_size < 5) == ("entropy", True)
    assert_same(fit_on(arbor.TreeClassifier(cv=2), joined(cut(frame)), "sample_weight"), expected)


@pytest.mark.parametrize("options", [{}, {"criterion": "gini", "subtree": "largest"}])
def test_a_balanced_xor_is_learned_as_on_one_machine(options):
    frame = pd.DataFrame(np.tile(list(np.ndindex(2, 2, 2)), (50, 1)), columns=["idle", "a", "b"])
    frame["y"] = frame.a ^ frame.b
    model = arbor.TreeClassifier(**options)
    tree = fit_on(model, joined(cut(frame)))
    assert (tree.n_leaves, tree.predict(frame).tolist()) == (4, frame.y.tolist())
    assert_same(tree, fit_on(model, frame))


def test_partitions_sorted_by_the_target_get_the_same_folds():
    frame = table(n_classes=3).sort_values("y")
    frame["y"] = np.array(["no", "maybe", "yes"])[frame["y"]]
    frame.iloc[: N_ROWS // 10, -1] = 0  # the first partition has no weight at all
    model = arbor.TreeClassifier(max_depth=3, cv=3)
    parts = [frame[:0], *cut(frame)]
    assert fit_on(model, joined(parts), "sample_weight") == fit_on(model, frame, "sample_weight")


def test_whole_numbers_are_those_of_all_partitions():
    columns = {"a": [0, 1, 2, 3], "b": [0, 1, 2, -3], "c": [0, 1, 2, 3.5], "d": [np.nan, np.nan, 0, 1]}
    frame = joined([pd.DataFrame(columns).iloc[rows] for rows in ([0, 1], [2, 3])])
    tree = arbor.TreeRegressor(subtree="largest").fit(frame, frame["a"].rename("y") * 2).tree_
    assert [described.numbers for described in tree.inputs] == ["counts", "whole", None, "counts"]


def test_partitions_may_disagree_on_levels_and_types():
    frame = table().sort_values("level").reset_index(drop=True)
    frame["count"] = frame["count"].fillna(0).mask(frame.index >= 0.8 * N_ROWS)
    frame["time"] = pd.to_datetime((frame.pop("near_a").fillna(0) * 1e6).round(), unit="s").astype("M8[ms]")
    parts = cut(frame, 0.2, 0.5, 0.8)
    for i, part in enumerate(parts):
        levels = part["level"].dropna().unique().tolist()[::-1]
        parts[i] = part.assign(level=pd.Categorical(part["level"].astype(object), levels))
    parts[0] = parts[0].astype({"count": "int16", "time": "M8[s]"})
    parts[1] = parts[1].astype({"level": object})
    parts[3] = parts[3].assign(count=None)
    assert_as_on_one_machine(estimator(max_depth=5), parts, whole=frame)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda part: part.assign(a="text"), "column 'a' holds interval numbers in one partition and nominal text"),
        (lambda part: part.assign(grade=part["grade"].cat.reorder_categories(list("ABCDE"))), "levels of .* 'grade'"),
        (lambda part: part.assign(y=np.nan), "target 'y' is missing"),
    ],
)
def test_partitions_that_cannot_agree_are_refused(change, message):
    first, second = cut(table(n_rows=100), 0.5)
    with pytest.raises((TypeError, ValueError), match=message):
        fit_on(estimator(), joined([first, change(second)]))


@pytest.mark.parametrize("on_cluster", [True, False])
def test_validation_data_selects_the_same_subtree(on_cluster):
    frame, held = cut(table("poisson").eval("w = w + 1"), 0.7)

    def fit(frame, held):
        validation = {"X_val": held.drop(columns="y"), "y_val": held["y"], "exposure_val": held["w"]}
        return fit_on(arbor.TreeRegressor(criterion="poisson", max_depth=4), frame, "exposure", **validation)

    assert_same(fit(joined(cut(frame)), joined(cut(held)) if on_cluster else held), fit(frame, held))


def test_arrays_are_fitted_and_scored():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 4)).astype(np.float32)
    y = (X[:, 0] * X[:, 1] + rng.normal(size=len(X)) > X[:, 2]).astype(int)
    lazy = da.from_array(X, ((7000, 0, 13_000), (3, 1)))
    model, expected = estimator(max_depth=4).fit(lazy, da.from_array(y, 6000)), estimator(max_depth=4).fit(X, y)
    assert model.tree_ == expected.tree_
    assert model.n_features_in_ == 4 and not hasattr(model, "feature_names_in_")
    for method in ("predict", "predict_proba", "apply"):
        scores = getattr(model, method)(lazy)
        assert isinstance(scores, da.Array) and scores.shape == getattr(expected, method)(X).shape
        np.testing.assert_array_equal(scores.compute(), getattr(expected, method)(X))


def test_frames_are_scored_lazily_on_their_index():
    frame = table().set_axis(np.arange(N_ROWS) * 3).assign(y=lambda frame: np.array(["no", "yes"])[frame["y"]])
    lazy, model = joined(cut(frame)), estimator(max_depth=3)
    fit_on(model, lazy)
    assert model.feature_names_in_.tolist() == ["a", "near_a", "count", "level", "grade"]
    assert isinstance(model.predict(lazy), dd.Series)
    labels, shares, ids = dask.compute(model.predict(lazy), model.predict_proba(lazy), model.apply(lazy))
    assert labels.to_dict() == dict(zip(frame.index, model.predict(frame), strict=True))
    assert ids.tolist() == model.apply(frame).tolist()
    pd.testing.assert_frame_equal(shares, pd.DataFrame(model.predict_proba(frame), frame.index, ["no", "yes"]))
    with pytest.raises(ValueError, match="needs an input that X lacks"):
        model.predict(lazy.drop(columns="a"))


def test_what_cannot_be_distributed_is_refused_by_name():
    frame = table(n_rows=100)
    lazy = joined(cut(frame))
    for name, options, arguments in [
        ("interval_bins", {"interval_bins": 10}, {}),
        ("cv", {"cv": [(range(50), range(50, 100))]}, {}),
        ("groups", {}, {"groups": lazy["level"]}),
    ]:
        with pytest.raises(ValueError, match=f"^{name} .*cannot be distributed"):
            fit_on(estimator(**options), lazy, **arguments)


def test_rows_that_do_not_line_up_are_refused():
    frame = table(n_rows=100)
    X = joined(cut(frame, 0.5))[["a"]]
    with pytest.raises(TypeError, match="y must be one with the same partitions"):
        estimator().fit(X, frame["y"])
    with pytest.raises(ValueError, match="X has 2 partitions and y has 5"):
        estimator().fit(X, joined(cut(frame))["y"])
    with pytest.raises(ValueError, match="a partition of X has 50 rows and that of y has"):
        estimator().fit(X, joined(cut(frame, 0.4))["y"])
    with pytest.raises(ValueError, match="X is empty"):
        fit_on(estimator(), joined([frame[:0], frame[:0]]))


def spy_on_rounds(monkeypatch, before=lambda cluster, n_done: None):
    """The workers' answers in each round of growth."""
    rounds, run = [], Cluster._run

    def spy(cluster, method, arguments):
        if method != "serve":
            return run(cluster, method, arguments)
        rounds.append([])
        before(cluster, len(rounds) - 1)
        rounds[-1] = run(cluster, method, arguments)
        return rounds[-1]

    monkeypatch.setattr(Cluster, "_run", spy)
    return rounds


def test_counting_the_values_of_an_input_leaves_its_rows_on_the_workers(monkeypatch):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(100_000) < 0.0005, rng.random(100_000) * 30, rng.integers(0, 30, 100_000))
    frame = pd.DataFrame({"x": x, "y": x / 30 + rng.random(len(x)) > 1})
    rounds = spy_on_rounds(monkeypatch)
    assert_as_on_one_machine(estimator("chi2", max_depth=2, min_samples_leaf=20), cut(frame))
    gathered = sum(len(answer) for results in rounds for _, answers in results for answer in answers.values())
    assert gathered < frame["x"].nbytes / 2


def test_rows_beyond_the_memory_limit_go_to_files(client, monkeypatch):
    def set_shares(shares):
        from arbor.distributed import scratch

        vars(scratch).update(shares)

    def count_files():
        return sum(len(site.scratch.maps) for site in sys.modules["arbor.distributed.site"]._sites.values())

    n_files, shares = [], {name: share for name, share in vars(scratch).items() if name.endswith("_SHARE")}
    spy_on_rounds(monkeypatch, lambda _, n_done: n_done or n_files.append(sum(client.run(count_files).values())))
    client.run(set_shares, dict.fromkeys(shares, 0))
    try:
        assert_as_on_one_machine(estimator(max_depth=3, subtree="best", cv=2), cut(table()), "sample_weight")
    finally:
        client.run(set_shares, shares)
    assert n_files[0] >= 8


@pytest.fixture
def files(tmp_path):
    frame = table(n_classes=3).sort_values("level")
    frame = frame.assign(y=frame["y"].mask(frame["a"] > 2), level=frame["level"].astype("str"), row_id=range(N_ROWS))
    for i, part in enumerate(cut(frame)):
        part.to_parquet(tmp_path / f"{i}.parquet", index=False, row_group_size=400)
    return str(tmp_path / "*.parquet")


@pytest.mark.parametrize(
    "options",
    [
        "-t Y --type y=nominal --weight w --missing -99 --cv 2 --class-weight 2=3",
        "-t y --inputs a,count,level,grade --type count=nominal --validation {files}",
    ],
)
def test_the_command_gives_the_model_of_one_machine(client, files, options, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("arbor.distributed.parquet.PARTITION_CELLS", 5000)
    command = ["fit", files, "--max-depth", "3", *[word.format(files=files) for word in options.split()], "-o"]
    assert cli.main([*command, str(tmp_path / "here.json")]) == 0
    here = capsys.readouterr()
    assert cli.main([*command, str(tmp_path / "there.json"), "--scheduler", client.scheduler.address]) == 0
    there = capsys.readouterr()
    assert_same(arbor.load(tmp_path / "there.json"), arbor.load(tmp_path / "here.json"))
    assert there.out == here.out
    grades = [described.levels for described in arbor.load(tmp_path / "here.json").inputs if described.name == "grade"]
    assert grades == [tuple("EDCBA")]
    warnings = [[line for line in run.err.splitlines() if "warning" in line] for run in (here, there)]
    assert warnings[0] and sorted(warnings[0]) == sorted(warnings[1])


def test_a_partition_of_several_files_gives_the_model_of_one_machine(client, tmp_path):
    frame = table(n_rows=3 * LEAST_CHUNK_ROWS)
    (tmp_path / "parts").mkdir()
    for i, part in enumerate(cut(frame, 0.4)):
        part.to_parquet(tmp_path / "parts" / f"{i}.parquet", index=False)
    command = ["fit", str(tmp_path / "parts"), "-t", "y", "--max-depth", "3", "--subtree", "largest", "-o"]
    assert cli.main([*command, str(tmp_path / "here.json")]) == 0
    assert cli.main([*command, str(tmp_path / "there.json"), "--scheduler", client.scheduler.address]) == 0
    assert_same(arbor.load(tmp_path / "there.json"), arbor.load(tmp_path / "here.json"))


def test_the_command_starts_a_cluster(files):
    command = [sys.executable, "-m", "arbor", "fit", files, "-t", "a", "--max-depth", "2", "--subtree", "largest"]
    result = subprocess.run([*command, "--scheduler", "local", "--json", "-q"], capture_output=True)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["rows"] == table()["a"].count()


def test_the_command_refuses_before_it_connects(files, tmp_path, capsys):
    (tmp_path / "rows.csv").write_text("x,y\n1,2\n")
    for words, message in [
        ([files, "--interval-bins", "9"], "--interval-bins cannot be distributed"),
        ([files, "--groups", "level"], "groups cannot be distributed"),
        ([str(tmp_path / "rows.csv")], "--scheduler needs Parquet files"),
    ]:
        assert cli.main(["fit", *words, "-t", "y", "--scheduler", "local"]) == 1
        assert message in capsys.readouterr().err


def test_a_local_cluster_listens_on_loopback_only(client):
    processes = [psutil.Process(pid) for pid in [os.getpid(), *client.run(os.getpid).values()]]
    sockets = [socket for process in processes for socket in process.net_connections() if socket.status == "LISTEN"]
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}


def test_an_error_in_mid_fit_leaves_nothing_on_the_workers(client, monkeypatch):
    def interrupt(_cluster, n_done):
        if n_done == 5:
            raise KeyboardInterrupt

    spy_on_rounds(monkeypatch, interrupt)
    with pytest.raises(KeyboardInterrupt):
        fit_on(arbor.TreeClassifier(), joined(cut(table())))
    assert set(client.run(lambda: len(sys.modules["arbor.distributed.site"]._sites)).values()) == {0}


def test_a_fit_that_cannot_recover_says_why(client, monkeypatch):
    def forget(cluster, _n_done):
        client.run(site.close, cluster.fit)

    spy_on_rounds(monkeypatch, forget)
    frame = table(n_rows=100)
    with pytest.raises(ConnectionError, match="workers were lost 5 times"):
        fit_on(estimator(), joined([frame]))
    with pytest.raises(ValueError, match="had other rows when it was computed again"):
        fit_on(estimator(), dd.from_map(lambda _: frame.sample(frac=1), [0], meta=frame[:0]))


def test_many_open_leaves_share_few_threads_and_rounds(monkeypatch):
    before, n_threads = threading.active_count(), []
    rounds = spy_on_rounds(monkeypatch, lambda *_: n_threads.append(threading.active_count()))
    tree = fit_on(estimator("squared_error", max_depth=8, subtree="best", cv=5), joined(cut(table("squared_error"))))
    assert max(n_threads) - before < 24
    assert len(rounds) < 6 * tree.full.n_leaves  # a leaf at a time, each of the six trees takes several for a leaf


class Unloadable:
    def __reduce__(self):
        return __import__, ("absent_from_the_worker",)


@pytest.mark.parametrize(
    ("source", "kind"),
    [("OSError(28, 'full disk')", OSError), ("ValueError('full disk', __import__('threading').Lock())", Exception)],
)
def test_an_error_on_a_worker_is_raised_as_itself(client, source, kind, caplog):
    setup = "from arbor.distributed.site import Site\n"
    client.run(
        lambda text: exec(text, {}), f"{setup}def fail(*_): raise {source}\nSite.kept, Site.serve = Site.serve, fail"
    )
    try:
        with pytest.raises(kind, match="full disk") as caught:
            fit_on(estimator(), joined(cut(table())))
    finally:
        client.run(lambda text: exec(text, {}), f"{setup}Site.serve = Site.kept")
    assert "raised on the Dask worker" in caught.value.__notes__[0]
    assert "lost the worker" not in caplog.text


def test_a_call_that_a_worker_cannot_read_is_no_lost_worker(monkeypatch):
    spy_on_rounds(monkeypatch, lambda cluster, _: cluster._run("merge_marks", (Unloadable(),)))
    with pytest.raises(Exception, match=r"No module named .absent_from_the_worker"):
        fit_on(estimator(), joined(cut(table())))


def test_columns_read_apart_from_parquet_line_up(files):
    X, y = dd.read_parquet(files, columns=["count", "level", "a"]), dd.read_parquet(files, columns=["w"])["w"]
    model = estimator("squared_error", max_depth=2)
    assert_same(model.fit(X, y).tree_, model.fit(X.compute(), y.compute()).tree_)
    assert model.score(X, y) == pytest.approx(model.score(X.compute(), y.compute()))


def test_a_killed_worker_costs_time_and_not_the_result(client, monkeypatch):
    model, lazy = estimator("squared_error", max_depth=4, subtree="best", cv=2), joined(cut(table("squared_error")))
    undisturbed, killed = fit_on(model, lazy), []

    def kill(cluster, n_done):
        if n_done == 8:
            killed.append(cluster.homes[0])
            psutil.Process(client.run(os.getpid)[killed[0]]).kill()

    spy_on_rounds(monkeypatch, kill)
    assert fit_on(model, lazy) == undisturbed
    assert killed[0] not in client.nthreads()


def test_answers_survive_packing():
    rng = np.random.default_rng(0)
    words = rng.integers(0, 2**64, (3, 500), np.uint64) >> rng.integers(0, 64, (3, 500), np.uint64)
    words[:, ::7] &= np.uint64(0xFF_0000_00FF)
    assert unpack_sum([pack(part) for part in words]) == words.sum(axis=0).tobytes()
    assert len(pack(np.arange(200, dtype=np.uint64))) < 3 * 200
    with pytest.raises(ValueError, match="damaged"):
        unpack_sum([pack(words[0])[:-20]])


def test_answers_are_collated_by_question():
    answers = [[b"ab", b"", b"c"], [b"", b"", b"def"], [b"g", b"", b""]]
    parts = [np.array(list(map(len, some)), np.uint64).tobytes() + b"".join(some) for some in answers]
    assert collate(parts, 3) == [b"abg", b"", b"cdef"]
    with pytest.raises(ValueError, match="damaged"):
        collate([parts[0][:-1]], 3)


def test_an_ordered_target_has_its_probabilities_in_sorted_order():
    frame = table(n_classes=3).drop(columns="w")
    frame["y"] = pd.Categorical.from_codes(frame["y"], ["low", "mid", "high"], ordered=True)
    spread, model, local = joined(cut(frame)), arbor.TreeClassifier(max_depth=3), arbor.TreeClassifier(max_depth=3)
    assert_same(fit_on(model, spread), fit_on(local, frame))
    probabilities = model.predict_proba(spread).compute()
    assert list(probabilities) == ["high", "low", "mid"]
    np.testing.assert_allclose(probabilities, local.predict_proba(frame))
    np.testing.assert_allclose(model.predict_log_proba(spread).compute(), local.predict_log_proba(frame))
    with pytest.raises(ValueError, match="the target 'y' is also a column of X"):
        model.fit(spread, spread["y"])


def test_numbers_as_text_are_judged_on_the_whole_table():
    def parts(step):
        return [pd.DataFrame({"x": map(str, range(1 + i * step, 101 + i * step)), "y": range(100)}) for i in range(4)]

    assert fit_on(arbor.TreeRegressor(max_depth=1), joined(parts(0))).inputs[0].kind == "nominal"
    with pytest.raises(ValueError, match="column 'x' holds 400 different numbers as text"):
        fit_on(arbor.TreeRegressor(max_depth=1), joined(parts(100)))

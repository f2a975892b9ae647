"""Every export that can be executed here is, and must agree with the tree row for row."""

import os
from datetime import date
from functools import partial

import duckdb
import export_runners as runners
import numpy as np
import pandas as pd
import pytest
from export_cases import AWKWARD, CLOCKS, COLUMNS, around, memorised, staircase
from handmade import INPUTS, chain, make_tree, random_rows, random_tree, split

from arbor import Rule, TreeClassifier, TreeRegressor, load
from arbor.base.schema import Input, Target
from arbor.export import sql
from arbor.export.dialects import SQLite
from arbor.model.printing import observed_values

DATABASES = ["duckdb", "sqlite", "postgres", "mariadb", "clickhouse"] + ["spark"] * ("ARBOR_SPARK_PYTHON" in os.environ)
ENGINES = [*DATABASES, "python", "onnx", "pmml"]
in_databases = pytest.mark.parametrize("engine", DATABASES)


@pytest.fixture(scope="module")
def postgres():
    with runners.postgres_server() as connection:
        yield connection


@pytest.fixture(scope="module")
def mariadb():
    with runners.mariadb_server() as server:
        yield server


@pytest.fixture(scope="module")
def clickhouse():
    with runners.clickhouse_server() as server:
        yield server


@pytest.fixture(scope="module")
def spark():
    with runners.spark_server() as server:
        yield server


@pytest.fixture(scope="module")
def pmml():
    with runners.pmml_server() as process:
        yield process


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture
def run(engine, request):
    runner = getattr(runners, f"run_{engine}")
    has_server = hasattr(runners, f"{engine}_server")
    return partial(runner, request.getfixturevalue(engine)) if has_server else runner


def check(run, tree, frame):
    nodes, predictions, *shares = zip(*run(tree, frame), strict=True)
    assert list(nodes) == tree.apply(frame).tolist()
    assert list(predictions) == tree.predict(frame).tolist()
    if tree.target.classes:
        # JPMML divides the probabilities by their sum, which can move the last bit.
        slack = 1e-15 if getattr(run, "func", run) is runners.run_pmml else 0
        np.testing.assert_allclose(np.transpose(shares), tree.predict_proba(frame), rtol=slack)


@pytest.mark.parametrize("seed", range(3))
def test_random_trees_with_every_kind_of_rule(run, engine, seed):
    tree, (_, frame) = random_tree(seed, distribute=engine == "python"), random_rows(seed, 150)
    if engine == "pmml":  # it has no 64-bit integers
        tree = next(
            own for k in range(99) if fits_doubles(own := shallow(random_tree(seed * 99 + k, distribute=False)))
        )
    check(run, tree, held_by(engine, frame))


def held_by(engine, frame):
    return frame[~frame.isin([np.inf, -np.inf]).any(axis=1)] if engine == "mariadb" else frame


def shallow(tree):
    return tree.pruned(tree.nodes.links["depth"] == 3)


def fits_doubles(tree):
    return 2**53 + 1 not in tree.nodes.entries["key"]


@pytest.mark.parametrize("dtype", ["float64", "Float64", "float32"])
def test_each_cut_and_one_ulp_either_side(run, engine, dtype):
    rng = np.random.default_rng(0)
    cuts = [-1.7e308, -0.15, 0.0, 5e-324, 1e-300, 0.0013, 0.15, 0.1 + 0.2, 36.5, 16777217.0, 1e22, 1.65e308, np.inf]
    cuts = sorted([*cuts, *(rng.random(20) * 10.0 ** rng.integers(-30, 30, 20)).tolist()])
    with np.errstate(over="ignore"):
        at = np.array(cuts, dtype.lower())
        values = np.concatenate([at, np.nextafter(at, -np.inf), np.nextafter(at, np.inf), [-np.inf, -0.0, np.nan]])
    check(run, staircase(Input("x"), cuts), held_by(engine, pd.DataFrame({"x": pd.array(values, dtype)})))


def test_64_bit_integers(run, engine):
    edges = [-(2**63) + 1, -(2**32), 0, 2**32, 2**53 + 1, 2**63 - 1]
    values = [*edges, *(edge - 1 for edge in edges), None]
    frame = pd.DataFrame({"id": pd.array(values, "Int64")})
    for tree in memorised(frame), memorised(frame, categorical_features=["id"]):
        if engine == "pmml":
            with pytest.raises(ValueError, match=r"PMML cannot express the 64-bit integer .* of input 'id'"):
                tree.to_pmml()
        else:
            check(run, tree, frame)


@pytest.mark.parametrize("kind", COLUMNS)
def test_types_of_column(run, engine, kind):
    frame = COLUMNS[kind].to_frame("x")
    tree = memorised(frame)
    if kind == "nanoseconds" and engine in (
        "postgres",
        "mariadb",
        "spark",
    ):  # it holds only the times on a whole microsecond
        frame = around("2024-03-01", "us").to_frame("x")
    check(run, tree, frame)


def test_special_codes_of_times_and_levels_that_are_floats(run):
    frame = COLUMNS["seconds"].to_frame("x")
    check(run, memorised(frame, special_codes={"x": ["1970-01-01"]}), frame)
    frame = pd.DataFrame({"x": [-1.0, 0.1, np.nextafter(0.1, 1), 5e9, np.nan]})
    check(run, memorised(frame, categorical_features=["x"]), pd.concat([frame, frame + 1]))


def test_text_stays_text_and_is_matched_exactly(run):
    name = 'debt "gross" <50% it\'s \\ [x]'
    frame = pd.DataFrame({name: [*AWKWARD, None]})
    model = TreeClassifier(criterion="gini", subtree="largest", min_samples_leaf=1)
    tree = model.fit(frame, [*AWKWARD, "gap"]).tree_
    assert tree.n_leaves == len(frame)
    check(run, tree, pd.DataFrame({name: [*AWKWARD, None, "new", "o'neil", "R&D ", "Zurich"]}))


def test_sqlite_columns_that_ignore_trailing_spaces():
    frame = pd.DataFrame({"x": ["a", "a ", "", " "]})
    check(partial(runners.run_sqlite, collation="RTRIM"), memorised(frame), frame)


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), (-1, 7), (0.5, 1.5)])
def test_a_fitted_multiway_tree_with_surrogates_and_costs(run, labels):
    rng = np.random.default_rng(1)
    x = rng.normal(size=200)
    frame = pd.DataFrame({"node": x, "Prediction": (x + rng.normal(size=200)).round(), "y": np.where(x > 0, "p", "q")})
    y = np.array(labels)[(x + rng.normal(size=200) > 1).astype(int)]
    frame = frame.mask(rng.random(frame.shape) < 0.2)
    options = {"max_branches": 3, "max_surrogates": 2, "max_depth": 2, "costs": [[0, 1], [5, 0]]}
    tree = TreeClassifier(criterion="gini", subtree="largest", **options).fit(frame, y).tree_
    check(run, tree.pruned([1]), frame[:60])


def book(seed, n_rows, jobs):
    rng = np.random.default_rng(seed)
    income, day, job = rng.normal(size=n_rows), rng.integers(0, 900, n_rows), rng.choice(jobs, n_rows)
    columns = {
        "income": income,
        "spending": (income + rng.normal(size=n_rows) / 2).astype("float32"),
        "opened": np.datetime64("2022-01-01", "s") + day.astype("m8[D]"),
        "job": job,
        "loans": pd.array(rng.integers(0, 6, n_rows), "Int64"),
    }
    risk = np.digitize(income, [-0.5, 0.5]) % 2 + (day > 500) + np.isin(job, jobs[:2]) + (columns["loans"] > 3)
    frame = pd.DataFrame(columns)
    return frame.mask(rng.random(frame.shape) < 0.1), risk.to_numpy(float) + rng.normal(size=n_rows) / 2


@pytest.fixture(scope="module")
def fitted_trees():
    frame, risk = book(0, 1500, ["Sales", "Mgr", "Office", "Self"])
    grade = np.array(["good", "fair", "poor"])[np.digitize(risk, [1, 2])]
    return [
        TreeClassifier().fit(frame, risk > 1.5).tree_,
        TreeRegressor().fit(frame, risk).tree_,
        TreeClassifier(max_branches=4, max_surrogates=2, class_weight="balanced").fit(frame, grade).tree_,
    ]


def test_default_trees_on_new_rows_with_gaps_and_new_levels(run, fitted_trees):
    frame, _ = book(1, 200, ["Sales", "Mgr", "Office", "Self", "Pilot"])
    for tree in fitted_trees:
        assert tree.n_leaves < tree.full.n_leaves and (observed_values(tree) != tree.nodes.values).any()
        assert {"income", "opened", "job", "loans"} <= {described.name for described in tree.used_inputs}
        check(run, tree, frame)


@pytest.mark.parametrize("y", [[0, 1, 0, 0], [0, 1, 0, 1]])
def test_small_fitted_cuts_keep_their_digits(run, y):
    frame = pd.DataFrame({"x": [0.0012, 0.0014, 0.0016, np.nan]})
    tree = TreeClassifier(criterion="gini", subtree="largest", min_samples_leaf=1).fit(frame, y).tree_
    cuts = np.array([cut for id in tree.nodes.ids if (rule := tree.node(id).rule) for cut in rule.cuts])
    assert tree.predict(frame).tolist() == y
    check(run, tree, pd.DataFrame({"x": [*frame["x"], *cuts, *np.nextafter(cuts, 0), *np.nextafter(cuts, 1)]}))


def test_a_root_alone(run):
    check(run, make_tree([Input("x")], (1, 3)), pd.DataFrame({"x": [1.0, np.nan]}))


def test_depth_1199(run):
    check(run, chain(1199), pd.DataFrame({"x": [*range(0, 1200, 57), 1198, 1199, np.nan]}))


def test_lists_that_are_flattened_to_limit_nesting(monkeypatch):
    monkeypatch.setattr(sql, "MAX_NESTING", 1)
    tree = random_tree(4, distribute=False)
    assert tree.to_sql("rows", probabilities=False, prediction=False).count("CASE") == 1
    check(runners.run_sqlite, tree, random_rows(0, 300)[1])


def test_many_surrogates(run):
    inputs = [Input(f"v{j}") for j in range(40)]
    rules = [Rule(own.name, [0.5], branches=[j % 2, 1 - j % 2]) for j, own in enumerate(inputs)]
    tree = make_tree(inputs, split(rules[0], (1, 2), (2, 1), surrogates=rules[1:]))
    frame = pd.DataFrame(np.where(np.tri(41, 40, -1), np.nan, 1.0), columns=[own.name for own in inputs])
    check(run, tree, frame)


def test_a_refused_level_gets_no_prediction(run, engine):
    tree = make_tree(INPUTS, split(Rule("job", groups=[["a"], ["b"]]), (1, 2), (2, 1)), refuse_unseen=True)
    frame = pd.DataFrame({"job": ["a", None, "c", "new"]})
    check(run, tree, frame[:2])
    if engine == "python":
        with pytest.raises(ValueError, match="'job' has a level that its node never saw"):
            run(tree, frame)
    else:
        assert [row[0] for row in run(tree, frame[2:])] == [-1 if engine == "onnx" else None] * 2


@in_databases
def test_a_column_of_the_table_named_like_an_output_changes_nothing(run):
    check(run, chain(3), pd.DataFrame({"x": [0.0, 3.0]} | dict.fromkeys(["node", "prediction", "t", "r", "value"], 7)))


def test_outputs_can_be_left_out():
    frame = pd.DataFrame({"x": [0.0, 3.0], "arbor_node": 7})
    scored = duckdb.sql(chain(3).to_sql("frame", node=False)).df()
    assert list(scored)[2:] == ["prediction", "probability_no", "probability_yes"]
    assert scored["prediction"].tolist() == chain(3).predict(frame).tolist()
    assert list(duckdb.sql(chain(3).to_sql("frame", node=False, prediction=False, probabilities=False)).df()) == [
        *frame
    ]


@pytest.fixture(scope="module")
def large_tree():
    frame, risk = book(0, 8000, ["Sales", "Mgr", "Office", "Self"])
    options = {"min_samples_leaf": 1, "max_leaf_nodes": 782, "max_surrogates": 1}
    return TreeClassifier(criterion="gini", subtree="largest", **options).fit(frame, risk > 1.5).tree_


@in_databases
def test_782_leaves_with_a_surrogate(run, engine, large_tree):
    assert large_tree.n_leaves == 782
    assert len(large_tree.to_sql("rows", "bigquery")) < 500_000
    check(run, large_tree, book(1, 300, ["Sales", "Mgr", "Office", "Self", "Pilot"])[0])


@pytest.mark.parametrize("fitted_on", ["the table", "its source"])
def test_a_postgres_char_column(postgres, fitted_on):
    source = pd.DataFrame({"x": ["a", "A", "bb", "ccccc", "", None]})
    with postgres.transaction(force_rollback=True):
        postgres.execute("CREATE TABLE rows (x char(5) COLLATE loose)")
        postgres.cursor().executemany(
            "INSERT INTO rows VALUES (%s)", [[*row.values()] for row in runners.records(source)]
        )
        fetched = pd.DataFrame(postgres.execute("SELECT x FROM rows").fetchall(), columns=["x"])
        assert fetched["x"][0] == "a    "
        frame = fetched if fitted_on == "the table" else source
        tree = memorised(frame)
        nodes = [row[1] for row in postgres.execute(tree.to_sql("rows", "postgres"))]
    assert nodes == tree.apply(frame).tolist()


@in_databases
def test_padded_levels_are_matched_exactly_in_a_column_without_padding(run):
    tree = memorised(pd.DataFrame({"x": ["a  ", "bb ", "   ", None]}))
    check(run, tree, pd.DataFrame({"x": ["a  ", "a", "bb ", "bb  ", "   ", "", None]}))


def test_mariadb_with_backslash_escapes(mariadb):
    frame = pd.DataFrame({"x": AWKWARD})
    check(partial(runners.run_mariadb, mariadb, mode=""), memorised(frame), frame)


@in_databases
def test_trimmed_text_loses_spaces_and_nothing_else(run):
    levels = ["a", "a b", "", "\ta", "a\xa0", "a\n"]
    rule = Rule("x", groups=[[level] for level in levels], unseen=6, missing=7, n_branches=8)
    described = Input("x", "nominal", "text", tuple(sorted(levels)), trimmed=True)
    tree = make_tree([described], split(rule, *[(1, k) for k in range(8)]))
    frame = pd.DataFrame({"x": [*levels, *(f"  {level} " for level in levels), " A", "a  b", None]})
    assert [row[0] for row in run(tree, frame)] == [*range(1, 7), *range(1, 7), 7, 7, 8]


@in_databases
@pytest.mark.parametrize(("unseen", "missing"), [(0, 1), (1, 0), (0, 0), (2, 1), (1, 2)])
def test_a_blank_in_trimmed_text_is_missing_as_it_was_in_the_file(run, unseen, missing):
    rule = Rule("x", groups=[["a"], ["b"], ["c"]], unseen=unseen, missing=missing)
    described = Input("x", "nominal", "text", ("a", "b", "c"), trimmed=True)
    tree = make_tree([described], split(rule, *[(1, k) for k in range(3)]))
    frame = pd.DataFrame({"x": ["a ", "new", "", "   ", None]})
    assert [row[0] for row in run(tree, frame)] == tree.apply(frame).tolist() == [1, 1 + unseen, *[1 + missing] * 3]


@pytest.mark.parametrize("engine", [name for name in DATABASES if name != "spark"])
def test_times_of_day(run):
    check(run, memorised(CLOCKS), CLOCKS)
    check(run, memorised(CLOCKS, categorical_features=["x"]), CLOCKS)
    described = Input("x", value_type="duration", unit="s", origin="time_of_day")
    tree = staircase(described, list(np.array([-1, 32_700, 61_200, 86_400], "m8[s]")))
    assert [row[0] for row in run(tree, CLOCKS)] == [2, 3, 3, 4, 4, 6]


@pytest.mark.parametrize("run", [runners.run_duckdb, runners.run_sqlite])
def test_times_of_day_held_as_text(run):
    tree = memorised(CLOCKS)
    frame = pd.DataFrame({"x": ["0:00", "9:05", "09:05:00.000001", "17:00", "23:59:59.999999", None]})
    assert [row[0] for row in run(tree, frame)] == tree.apply(CLOCKS).tolist()


def test_long_lists_are_split(monkeypatch):
    monkeypatch.setattr(SQLite, "max_list_length", 2)
    check(runners.run_sqlite, random_tree(4, distribute=False), random_rows(0, 300)[1])


def test_onnx_scores_no_rows():
    assert runners.run_onnx(chain(3), pd.DataFrame({"x": np.empty(0)})) == []


def test_python_takes_numpy_and_pandas_scalars():
    for column in *COLUMNS.values(), pd.Series([0.1, 0.15, 0.2], dtype="float32"):
        frame = column.to_frame("x")
        tree = memorised(frame)
        apply = runners.python_module(tree)["apply"]
        for values in column, column.to_numpy():
            assert [apply({"x": value}) for value in values] == tree.apply(frame).tolist()
    with pytest.raises(TypeError, match="'x' is '1', but the tree was fitted on numbers"):
        apply({"x": "1"})


def test_python_distributes_at_any_depth():
    spec = (1, 1)
    for k in range(1100):
        spec = split(Rule("x", [-k], missing="distribute"), spec, (1, k % 3))
    tree = make_tree([Input("x")], spec, Target("y", "nominal", (0, 1)))
    check(runners.run_python, tree, pd.DataFrame({"x": [np.nan, -2000, -5]}))


MOMENTS = pd.to_datetime(
    ["1969-12-31", "2020-01-02", "2020-01-02 03:00", "2020-01-02 03:00:00.25", None], format="ISO8601"
)
TIME_LEVELS = {
    "datetime": MOMENTS,
    "zoned": MOMENTS.tz_localize("Europe/Oslo"),
    "date": [date(1969, 12, 31), date(2020, 1, 2), date(2020, 1, 3), None],
    "duration": MOMENTS - MOMENTS[1],
}


def reloaded(tree, folder):
    tree.save(folder / "tree.json")
    return load(folder / "tree.json")


@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize("kind", TIME_LEVELS)
def test_times_as_levels(run, engine, kind, declared, tmp_path):
    frame = pd.DataFrame({"x": pd.Categorical(TIME_LEVELS[kind], ordered=True) if declared else TIME_LEVELS[kind]})
    tree = reloaded(memorised(frame, categorical_features=None if declared else ["x"]), tmp_path)
    with pytest.raises(ValueError, match="that are the levels of input 'x'"):
        tree.to_sas()
    if (engine, kind) == ("mariadb", "zoned"):  # its TIMESTAMP starts in 1970
        frame = frame[1:]
    if engine == "pmml" or (kind == "duration" and engine in ("sqlite", "mariadb", "clickhouse")):
        with pytest.raises(ValueError, match="that are the levels of input 'x'"):
            run(tree, frame)
    else:
        check(run, tree, frame)


@pytest.mark.parametrize("as_levels", [pd.Series, pd.Categorical])
@pytest.mark.parametrize(
    ("column", "refusal"),
    [
        (pd.cut([1, 6, 11, np.nan], [0, 5, 10, 15]), "bands"),
        ([pd.Interval(0, 0.5), pd.Interval(0.5, 1.0), None], "bands"),
        (pd.PeriodIndex(["2020-01", "2020-02", "2020-03", None], freq="M"), "periods"),
        ([*MOMENTS[1:4].time, None], "times of day"),
        (pd.Categorical([1, 2, "3+", None]), None),
    ],
)
def test_objects_that_only_python_holds(column, refusal, as_levels, tmp_path):
    frame = pd.DataFrame({"x": as_levels(column)})
    tree = reloaded(memorised(frame), tmp_path)
    assert list(map(runners.python_module(tree)["apply"], frame.to_dict("records"))) == tree.apply(frame).tolist()
    if refusal:
        with pytest.raises(ValueError, match=f"{refusal} of input 'x'"):
            tree.to_sql("rows", "oracle")


def strategy(kind, actions, **options):
    """A leaf for each action, and the rows that reach them in turn."""
    frame = pd.DataFrame({"x": np.arange(len(actions), dtype=float)})
    model = TreeClassifier if kind == "classes" else TreeRegressor
    y = np.where(frame.x % 2, "odd", "even") if kind == "classes" else frame.x / 7
    criterion = "gini" if kind == "classes" else "squared_error"
    tree = model(criterion=criterion, subtree="largest", min_samples_leaf=1, **options).fit(frame, y).tree_
    return tree.assign({0: actions[0]} | dict(zip(tree.apply(frame)[1:], actions[1:], strict=True))), frame


@pytest.mark.parametrize("kind", ["classes", "interval"])
@pytest.mark.parametrize("actions", [[own for own in AWKWARD if own.strip()], [500, 0, 2000]], ids=["text", "numbers"])
def test_actions(run, kind, actions):
    tree, frame = strategy(kind, actions)
    nodes, predictions, *estimates = zip(*run(tree, frame), strict=True)
    assert (list(nodes), list(predictions)) == (tree.apply(frame).tolist(), actions)
    np.testing.assert_allclose(np.transpose(estimates), tree.estimates(frame), rtol=1e-15)


@pytest.mark.parametrize("kind", ["classes", "interval"])
@pytest.mark.parametrize("missing", ["largest_branch", "distribute"])
def test_actions_in_code_with_gaps(kind, missing):
    tree, _ = strategy(kind, ["O'Neil", "&a %b", "*/"], missing=missing)
    frame = pd.DataFrame({"x": [0, 1, 2, np.nan]})
    names = ["node", "prediction", *(["probability_even", "probability_odd"] if kind == "classes" else ["estimate"])]
    in_sas = [[row[name] for name in names] for row in runners.run_sas(tree, frame)]
    for results in runners.run_python(tree, frame), in_sas:
        _, predictions, *estimates = zip(*results, strict=True)
        assert list(predictions) == tree.predict(frame).tolist()
        np.testing.assert_allclose(np.transpose(estimates), tree.estimates(frame))

"""What the statements of an ARBORETUM program do."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from export_runners import sas_as_python
from loan_table import RISK, X, Y, loans
from places import EXAMPLES

import arbor
from arbor import ProgramError
from arbor.language.growth import session_options

LOANS = X.assign(y=Y, risk=RISK)
VALID = (lambda X, y, risk: X.assign(y=y, risk=risk))(*loans(seed=1))
SET_UP = "input income age twin; input job; input grade / level=ordinal;"


def run(statements, proc="", *, target="y", set_up=SET_UP, **data):
    program = f"proc arbor data=d {proc}; target {target}; {set_up} {statements} run;"
    return arbor.run(program, {"d": LOANS, "v": VALID} | data, n_jobs=1)


def grown(statements, proc="", **arguments):
    return run(f"{statements} subtree largest;", proc, **arguments).trees[0]


def root(statements, proc="", **arguments):
    return grown(statements, proc, **arguments).node(0)


def sizes(node):
    return [child.weight for child in node.children]


def of_x(statements, x, y, proc="", input="", target="y"):
    return grown(statements, proc, target=target, set_up=f"input x {input};", d=pd.DataFrame({"x": x, "y": y}))


# SPLIT


def test_split_of_a_node_alone_searches_or_uses_the_primary_candidate():
    assert root("split node=1;").rule == root("train;").rule
    assert root("setrule node=1 var=age / 33; split node=1;").rule.cuts == (33,)


def test_split_on_an_input_searches_or_uses_its_stored_candidate():
    stored = root("search; train maxnewdepth=0 leafsize=250; split node=1 var=AGE;")
    searched = root("train maxnewdepth=0 leafsize=250 alpha=1; split node=1 var=age;")
    assert stored.rule.input == searched.rule.input == "age"
    assert min(sizes(stored)) < 250 <= min(sizes(searched))


@pytest.mark.parametrize("variable", ["", "var=age"])
def test_split_makes_no_branches_if_no_rule_is_found(variable):
    result = run(f"split node=1 {variable};", "leafsize=400")
    assert result.trees[0].n_leaves == 1
    assert result.notes == ["line 1: no rule was found for node 1"]


def test_n_cuts_make_n_plus_one_branches_whatever_maxbranches_and_a_value_at_a_cut_goes_up():
    node = root("train maxbranches=2 maxnewdepth=0; split node=1 var=age / 30 40 50;")
    assert sizes(node) == np.histogram(X.age, [0, 30, 40, 50, 99])[0].tolist()
    assert sizes(root("split node=1 var=age / 30;")) == [(X.age < 30).sum(), (X.age >= 30).sum()]


def test_a_forced_cut_is_exact_though_it_gains_nothing():
    rule = of_x("split node=1 var=x / 22.5; train leafsize=1;", [10, 20, 30, 40], list("abab")).node(0).rule
    assert (rule.cuts, rule.gain) == ((22.5,), 0)


def test_nominal_values_are_grouped_by_commas_in_order():
    rule = root("split node=1 var=job / 'pilot' \"NURSE\", 'cook', 'clerk';").rule
    assert rule.groups == ({"pilot", "nurse"}, {"cook"}, {"clerk"})
    numbers = of_x("split node=1 var=x / '3', '1' '2.5';", [1, 2.5, 3], list("aab"), input="/ level=nominal")
    assert numbers.node(0).rule.groups == ({3}, {1, 2.5})


def test_ordinal_values_are_the_lowest_of_each_upper_branch():
    node = root("split node=1 var=grade / 'C' 'A';")
    assert sizes(node) == [X.grade.isin(list(levels)).sum() for levels in ("D", "CB", "A")]


@pytest.mark.parametrize(
    ("option", "shares"),
    [("missbranch=1", [1, 0, 0]), ("missbranch=2", [0, 1, 0]), ("missbranch=7", [0, 0, 1]), ("missonly", [0, 0, 0, 1])],
)
def test_missing_values_take_the_branch_that_is_named(option, shares):
    counts = np.histogram(X.income.dropna(), [-99, 40, 60, 200, 201][: len(shares) + 1])[0]
    expected = counts + np.array(shares) * X.income.isna().sum()
    assert sizes(root(f"split node=1 var=income {option} / 40 60;")) == expected.tolist()


def test_missdistribute_spreads_missing_values_and_cannot_be_coded():
    counts = np.histogram(X.income.dropna(), [-99, 40, 60, 200])[0]
    split = "split node=1 var=income missdistribute / 40 60; subtree largest;"
    assert sizes(root(split)) == pytest.approx(counts / counts.sum() * len(X))
    with pytest.raises(ProgramError, match="CODE cannot express the rule of node 1"):
        run(split + "code;")


@pytest.mark.parametrize("name", ["income", "job", "grade"])
def test_missonly_without_values_makes_a_binary_split(name):
    assert sizes(root(f"split node=1 var={name} missonly;")) == [X[name].count(), X[name].isna().sum()]


@pytest.mark.parametrize("option", ["missbranch=2", "missdistribute"])
def test_the_other_missing_options_are_ignored_without_values(option):
    result = run(f"split node=1 var=income {option}; subtree largest;")
    assert result.trees[0] == grown("split node=1 var=income;")
    assert "has no effect without values" in result.notes[0]


@pytest.mark.parametrize(
    ("policy", "branch"), [("useinsearch", 2), ("smallresidual", 2), ("bigbranch", 1), ("distribute", "distribute")]
)
def test_without_a_missing_option_the_input_statement_decides(policy, branch):
    x, y = [1, 2, 2, 2, 3, None], [0, 5, 5, 5, 9, 8]
    tree = of_x("split node=1 var=x / 2 3;", x, y, "missing=bigbranch", f"/ missing={policy}")
    assert tree.node(0).rule.missing == branch


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ("split var=age;", "SPLIT needs NODE"),
        ("split node=1 / 30;", "needs VAR="),
        ("split node=1 missonly;", "needs VAR="),
        ("split node=1 var=age missonly missbranch=1 / 30;", "exclude each other"),
        ("split node=1; split node=1;", "node 1 is not a leaf"),
        ("split node=2;", "no node 2"),
        ("split node=1 var=agee;", "nearest valid word is 'age'"),
        ("split node=1 var=age / 40 30;", "must increase"),
        ("split node=1 var=age / '40';", "numbers without quotes"),
        ("split node=1 var=grade / 'A' 'C';", "must increase"),
        ("split node=1 var=grade / 'C', 'A';", "without commas"),
        ("split node=1 var=job / 'cook', 'Cook' 'clerk';", "listed twice"),
        ("split node=1 var=job / 'cook',, 'clerk';", "at least one value"),
        ("split node=1 var=job / 'cok', 'clerk';", "nearest valid word is 'COOK'"),
        ("undo;", "no step to undo"),
        ("assess measure=profit;", "needs a DECISION"),
        ("train criterion=variance;", "does not suit"),
    ],
)
def test_a_refused_statement_says_why(statements, message):
    with pytest.raises(ProgramError, match=message):
        run(statements)


# SUBTREE and ASSESS


def test_subtree_best_largest_and_nleaves():
    result = run(
        """assess validata=v; save sequence=s; makemacro nleaves=implied; subtree largest; makemacro nleaves=largest;
        subtree best; makemacro nleaves=best; subtree nleaves=3; makemacro nleaves=three;
        subtree nleaves=999; makemacro nleaves=many;""",
        "criterion=gini",
    )
    table, leaves = result.tables["s"], {name: int(value) for name, value in result.macros.items()}
    best, largest = table["_NW_"][table["_VASSESS_"].round(12).idxmin()], table["_NW_"].max()
    assert leaves == {"implied": best, "best": best, "largest": largest, "many": largest, "three": 3}
    assert 3 < best < largest == result.trees[0].full.n_leaves


def test_nleaves_takes_the_next_smaller_size_that_exists():
    assert run("split node=1 var=age / 30 40 50; split node=2 var=twin / 50; subtree nleaves=3;").trees[0].n_leaves == 1


def test_assess_options_persist_and_prunedata_chooses():
    def sequence(statements):
        return run(f"{statements} save sequence=s;", "criterion=gini").tables["s"]

    first = sequence("assess validata=v measure=ase;")
    assert first.equals(sequence("assess validata=v; assess measure=ase;"))
    assert first["_VASSESS_"].tolist() == pytest.approx(2 * first["_VASE_"])
    assert "_VASSESS_" not in sequence("assess validata=v; assess novalidata;")
    on_training = sequence("assess validata=v measure=ase prunedata=train;")
    assert (on_training["_ASE_"] <= first["_ASE_"] + 1e-12).all() and not on_training.equals(first)


# TARGET


@pytest.mark.parametrize(
    ("target", "kind", "criterion"),
    [
        ("risk", "interval", "f_test"),
        ("y", "nominal", "chi2"),
        ("y / level=binary", "nominal", "chi2"),
        ("age / level=nominal", "nominal", "chi2"),
        ("age / level=ordinal", "ordinal", "gini"),
        ("age / level=interval criterion=variance", "interval", "squared_error"),
    ],
)
def test_the_level_of_the_target_and_its_default_criterion(target, kind, criterion):
    tree = grown("", "maxdepth=1", target=target, set_up="input income;")
    assert (tree.target.kind, tree.criterion) == (kind, criterion)


@pytest.mark.parametrize(
    ("order", "classes"),
    [
        ("ascending", (1, 2, 10)),
        ("descending", (10, 2, 1)),
        ("ascformatted", (1, 10, 2)),
        ("desformatted", (2, 10, 1)),
        ("dsorder", (2, 1, 10)),
    ],
)
def test_order_of_an_ordinal_target_or_input(order, classes):
    options = f"/ level=ordinal order={order}"
    tree = of_x("", [2, 1, 10], [2, 1, 10], input=options, target=f"y {options}")
    assert tree.target.classes == tree.inputs[0].levels == classes


def test_order_changes_the_split_unless_the_target_has_two_values():
    def cuts(y, order):
        tree = of_x("", np.arange(30), y, "maxdepth=1", target=f"y / level=ordinal order={order}")
        return tree.node(0).rule.cuts

    y = np.repeat([1, 10, 2], [9, 11, 10])
    assert (cuts(y, "ascending"), cuts(y, "ascformatted")) == ((8.5,), (19.5,))
    assert cuts(y > 1, "ascending") == cuts(y > 1, "descending")


@pytest.mark.parametrize(
    ("target", "message"),
    [("y / order=ascending", "only available with LEVEL=ORDINAL"), ("y / level=interval", "holds text"),
     ("risk / level=binary", "not BINARY")],
)  # fmt: skip
def test_a_target_that_does_not_suit_its_options(target, message):
    with pytest.raises(ProgramError, match=message):
        run("", target=target)


# TRAIN and the other interactive statements


def test_train_options_persist_except_maxnewdepth_and_nodes():
    start = "train leafsize=40 maxdepth=3 maxnewdepth=1; train nodes=3 maxnewdepth=1;"
    assert grown(start, "criterion=gini").nodes.ids.tolist() == [0, 1, 2, 3, 4]
    tree = grown(f"{start} train;", "criterion=gini")
    assert tree.depth == 3 and not tree.node(1).is_leaf
    assert min(leaf.rows for leaf in tree.rules()) >= 40
    for statements in ("split node=1;", "search; branch;"):
        assert min(sizes(root(f"train leafsize=290 maxnewdepth=0; {statements}"))) >= 290


def test_alpha_is_a_fifth_and_only_concerns_p_values():
    def least_worth(options):
        tree = grown(f"train {options};")
        return min(tree.node(id).rule.worth for id in tree.nodes.ids if not tree.node(id).is_leaf)

    assert grown("train;") == grown("train alpha=0.2;") != grown("train alpha=1;")
    assert least_worth("alpha=1") < -np.log10(0.2) <= least_worth("") < 3 <= least_worth("alpha=0.001")
    assert grown("train criterion=gini alpha=1e-30;") == grown("train criterion=gini;")
    assert least_worth("criterion=gini") < 0.03 <= least_worth("criterion=gini minworth=0.03")


@pytest.mark.parametrize(
    ("n_levels", "n_classes", "options", "method"),
    [
        (13, 3, "", "enumerated"),  # 4,095 splits
        (14, 3, "", "heuristic"),  # 8,191
        (14, 3, "exhaustive=8191", "enumerated"),
        (14, 3, "exhaustive=8190", "heuristic"),
        (14, 2, "exhaustive=0", "exact"),
        (5, 2, "maxbranch=3", "enumerated"),
        (5, 2, "maxbranch=3 exhaustive=10", "heuristic"),
    ],
)
def test_exhaustive_caps_enumeration_where_sorting_will_not_do(n_levels, n_classes, options, method):
    rng = np.random.default_rng(0)
    x = np.arange(1400) % n_levels
    y = np.where(rng.random(1400) < 0.5, x % 3, rng.integers(3, size=1400)).clip(max=n_classes - 1)
    tree = of_x(f"train maxdepth=1 {options};", x, y.astype(str), "criterion=gini", "/ level=nominal")
    assert tree.node(0).rule.method == method


def test_intervalbins_spaces_the_cuts_of_each_node_unless_it_has_few_values():
    x = np.arange(101.0)

    def cuts(options):
        tree = of_x(f"train maxdepth=2 {options};", x, (x >= 43) * 9.0 + (x >= 88), "criterion=variance")
        return tree.node(0).rule.cuts[0], tree.node(2).rule.cuts[0]

    assert cuts("") == cuts("intervalbins=4 searchbins=102") == (42.5, 87.5)
    assert cuts("intervalbins=4 searchbins=10") == (40, 52)  # widths of 100 / 5, then of (100 - 40) / 5


def test_intervalbins_changes_the_adjustment():
    x = np.arange(1001.0)
    rules = [of_x(f"train {n};", x, (x >= 500).astype(str)).node(0).rule for n in ("intervalbins=9", "intervalbins=99")]
    assert rules[0].cuts == rules[1].cuts == (500,)
    assert rules[0].worth - rules[1].worth == pytest.approx(np.log10(9), abs=0.25)


@pytest.mark.parametrize(("n", "size"), [(300, 5), (12_000, 12)])
def test_the_default_leaf_size(n, size):
    assert sizes(of_x("", np.arange(n), np.arange(n) < 1, "maxdepth=1 criterion=gini").node(0))[0] == size


@pytest.mark.parametrize(("n_rows", "size"), [(100, 5), (20_000, 20), (10**7, 5000)])
def test_the_default_leaf_size_is_a_thousandth_of_the_rows_within_bounds(n_rows, size):
    assert session_options({"CRITERION": "GINI"}, {}, n_rows)["min_samples_leaf"] == size


def test_leafsize_counts_rows_of_the_sample_and_not_frequencies():
    data = pd.DataFrame({"x": range(40), "y": ["a"] + ["b"] * 39, "f": [100] * 38 + [0, None]})
    result = run("subtree largest;", "leafsize=7 criterion=gini", set_up="input x; freq f;", d=data)
    assert (result.trees[0].node(1).rows, sizes(result.trees[0].node(0))) == (7, [700, 3100])
    assert "left out 2 rows" in result.notes[0]
    x = np.arange(4000)
    sampled = of_x(
        "performance nodesize=400;", x, x < 10, "leafsize=50 maxdepth=1 criterion=variance", target="y / level=interval"
    )
    assert 350 < sizes(sampled.node(0))[0] < 700


def test_prune_undo_redo_and_interact():
    whole = grown("train;")
    assert grown("train; prune nodes=2 3;").n_leaves == 2
    assert grown("train; prune nodes=1; undo;") == grown("train; undo; redo;") == whole
    assert grown("train leafsize=100; undo; train;") == whole
    assert grown("train; interact nleaves=3;").n_leaves == 3
    assert grown("train; subtree nleaves=3; interact largest;") == whole
    assert grown("split node=1; branch one;").n_leaves == 3


# Output


def test_a_tree_grows_by_itself_and_outputs_see_the_latest_subtree():
    result = run("subtree nleaves=2; score out=two; subtree largest; score out=all; describe;")
    assert sorted(set(result.tables["two"]["_LEAF_"])) == [1, 2]
    assert result.tables["ALL"]["_LEAF_"].nunique() == result.log[0].count("Node ") == grown("train;").n_leaves


def test_scores_of_classes():
    result = run("assess validata=v; score data=v out=o outfit=f role=valid;")
    tree, scored, fit = result.trees[0], result.tables["o"], result.tables["f"]
    assert list(scored)[len(VALID.columns) :] == [
        "_NODE_", "_LEAF_", "P_ygood", "P_ybad", "Q_ygood", "Q_ybad", "V_ygood", "V_ybad", "I_y", "U_y", "F_y",
        "R_ygood", "R_ybad", "_WARN_",
    ]  # fmt: skip
    assert (scored["_NODE_"] == tree.apply(VALID) + 1).all()
    assert (scored[["P_ybad", "P_ygood"]] == tree.predict_proba(VALID)).all(axis=None)
    assert (scored.U_y == tree.predict(VALID)).all() and (scored.I_y == scored.U_y.str.upper()).all()
    assert np.allclose(scored.R_ybad, (VALID.y == "bad") - scored.P_ybad)
    assert np.allclose(scored.V_ybad, (VALID.y == "bad").groupby(scored["_LEAF_"]).transform("mean"))
    assert fit["_VMISC_"][0] == pytest.approx((scored.I_y != scored.F_y).mean())
    assert fit["_VASE_"][0] == pytest.approx((scored.R_ybad**2).mean())


def test_scores_and_tables_of_an_interval_target():
    result = run("score out=o outfit=f; save sequence=s summary=m statsbynode=n topology=t;", target="risk")
    scored, tables = result.tables["o"], result.tables
    assert np.allclose(scored.P_risk + scored.R_risk, RISK)
    for table in (tables["f"], tables["s"].tail(1)):
        assert table["_ASE_"].item() == pytest.approx((scored.R_risk**2).mean())
        assert table["_MAX_"].item() == pytest.approx(scored.R_risk.abs().max())
    assert tables["m"].set_index("_STAT_").VALUE["R SQUARED"] == pytest.approx(1 - scored.R_risk.var() / RISK.var())
    means = tables["n"].query("STATNAME == 'PREDICTION'").dropna(subset="LEAF").STATVALUE
    assert np.allclose(means, scored.groupby("_LEAF_").risk.mean())
    assert set(tables["t"].dropna(subset="LEAF").NODE) == set(scored["_NODE_"])


def test_the_paths_and_the_summary_agree_with_the_scores():
    tables = run("subtree largest; score out=o; save path=p pathlistnonmissing=q summary=s;", "maxbranch=3").tables
    scored = tables["o"]
    assert set(tables["p"].RELATION) - set(tables["q"].RELATION) == {"ISMISSING"}
    for leaf, rows in tables["p"].groupby("LEAF"):
        own = scored[scored["_LEAF_"] == leaf]
        for _, row in rows.dropna(subset="NUMERIC_VALUE").query("VAR_NAME != 'grade'").iterrows():
            assert ((own[row.VAR_NAME].dropna() >= row.NUMERIC_VALUE) == (row.RELATION == ">=")).all()
    counts = tables["s"].query("_STAT_ == 'N'")[["BAD", "GOOD", "_TOTAL_"]]
    assert (counts.to_numpy() == pd.crosstab(scored.F_y, scored.I_y, margins=True).to_numpy()).all()


def test_decisions_and_priors():
    matrix = pd.DataFrame({"y": ["GOOD", "BAD"], "accept": [1, -5], "refuse": [0, 0], "p": [0.9, 0.1]})
    result = run("decision decdata=m(type=profit) decvars=accept refuse priorvar=p; score out=o;", m=matrix)
    scored, bad = result.tables["o"], (Y == "bad").mean()
    odds = scored.Q_ybad * 0.1 / bad, scored.Q_ygood * 0.9 / (1 - bad)
    assert np.allclose(scored.P_ybad, odds[0] / sum(odds))
    profit = scored.P_ygood - 5 * scored.P_ybad
    assert (scored.D_y == np.where(profit >= 0, "accept", "refuse")).all() and scored.D_y.nunique() == 2
    assert np.allclose(scored.EP_y, profit.clip(0))
    assert result.trees[0].sequence.measure.name == "profit"


def test_code_gives_the_variables_of_score():
    result = run("subtree largest; code; score data=v out=o;", "maxsurrs=1 maxbranch=3")
    code, gap, scored = sas_as_python(result.log[0]), float("-inf"), result.tables["o"]
    functions = {"GAP": gap, "missing": lambda x: x in (gap, ""), "upcase": str.upper, "left": str.lstrip}
    rows = VALID.fillna({"income": gap, "job": ""}).to_dict("records")
    for row in rows:
        exec(code, {"v": row, **functions})
    for name in ("_NODE_", "_LEAF_", "P_ybad", "Q_ygood", "I_y", "U_y"):
        assert [row[name] for row in rows] == scored[name].tolist()


def test_code_assigns_sas_names():
    code = run("split node=1 var=job / 'cook'; subtree largest; code file='a.sas' residual;").texts["a.sas"]
    assert "upcase(left(job))" in code and "'COOK'" in code
    assert "_NODE_ = 3; _LEAF_ = 2; P_ygood = " in code
    assert "R_ybad = (upcase(left(y)) = 'BAD') - P_ybad;" in code


def test_a_later_step_scores_selects_and_trains_with_an_earlier_model(tmp_path):
    later = """
        proc arbor inmodel=lib.m; score data=v out=o; subtree nleaves=2; quit;
        proc arbor inmodel=lib.m data=d; interact largest; train maxdepth=6; subtree largest; quit;"""
    first = f"proc arbor data=d maxdepth=2; target y; {SET_UP} assess validata=v; save model=lib.m; run;"
    result = arbor.run(first + later, {"d": LOANS, "v": VALID}, tmp_path)
    from_file = arbor.run(later, {"d": LOANS, "v": VALID, "m": tmp_path / "m.json"})
    for own in (result, from_file):
        assert (own.tables["o"]["_NODE_"] == result.trees[0].apply(VALID) + 1).all()
        assert own.trees[-2].n_leaves == 2
        assert str(own.trees[-1].replace(pruning=None)) == str(grown("train;").replace(pruning=None))


def test_an_output_feeds_a_later_step_and_a_macro_a_later_statement():
    result = run(
        """subtree nleaves=3; makemacro nleaves=n; score out=o(keep=age R_risk); run; %put &n leaves;
        proc arbor data=o maxbranch=&n; target r_risk; input age;""",
        target="risk",
    )
    assert (result.log, result.trees[1].target.name) == (["3 leaves"], "R_risk")


def test_categories_match_in_any_case_and_unknown_ones_count_as_missing():
    new = pd.DataFrame({"job": ["COOK", "cook  ", "clerk", "chef", None]})
    split = "split node=1 var=job missonly / 'cook', 'clerk' 'nurse' 'pilot'; subtree largest;"
    assert run(f"{split} score data=n out=o;", n=new).tables["o"]["_LEAF_"].tolist() == [1, 1, 2, 3, 3]


def test_outputs_are_frames_of_the_kind_that_was_given():
    result = arbor.run("proc arbor data=d; target y; input age; score out=o;", {"D": pl.from_pandas(LOANS)})
    assert isinstance(result.tables["o"], pl.DataFrame)


def test_the_example_program(tmp_path):
    examples = EXAMPLES
    result = arbor.run(examples / "penguins.sas", {"penguins": examples / "penguins.csv"}, tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {
        "tree.json", "sequence.csv", "importance.csv", "scored.csv", "score.sas",
    }  # fmt: skip
    assert arbor.load(tmp_path / "tree.json") == result.trees[0]
    scored = pd.read_csv(tmp_path / "scored.csv")
    assert (scored.species.str.upper() == scored.I_species).mean() > 0.95


@pytest.mark.parametrize("format", ["best12.", "BEST20.4", "8.2", "12.", "$char8."])
def test_a_format_is_accepted_and_changes_nothing(format):
    assert run(f"code format={format} dummy; describe format={format};").log == run("code dummy; describe;").log


def test_outfit_leaves_out_a_class_that_training_lacked():
    d = pd.DataFrame({"x": np.arange(40), "y": ["a"] * 20 + ["b"] * 20})
    t = pd.DataFrame({"x": [0, 1, 2, 39, 5], "y": ["a", "A", "b", "b", "c"]})
    result = run("score data=t role=test out=o outfit=f;", set_up="input x;", d=d, t=t)
    assert result.tables["f"][["_TNOBS_", "_TMISC_"]].to_numpy().tolist() == [[4, 0.25]]
    assert result.tables["o"]["R_ya"].isna().tolist() == [False] * 4 + [True]
    assert "leaves out 1 rows of classes that training lacked: ['c']" in result.notes[0]


def test_further_training_counts_a_new_level_as_missing():
    d = pd.DataFrame({"job": ["a", "b"] * 20, "x": np.arange(40), "y": [0.0, 50] * 20})
    more = pd.concat([d, d[:10].assign(job="c", y=7.0)])
    model = run("split node=1 var=job / 'a', 'b'; save model=m;", set_up="input job x;", d=d).models["m"]
    program = "proc arbor inmodel=m data=d; train; subtree largest;"
    result = arbor.run(program, {"m": model, "d": more})
    assert result.trees[0] == arbor.run(program, {"m": model, "d": more.replace({"job": {"c": None}})}).trees[0]
    assert result.trees[0].predict(more).tolist() == more.y.tolist()
    assert "['job'] that the model was not trained on count as missing" in result.notes[0]

    apart = arbor.TreeRegressor(subtree="largest").fit(more.replace({"job": {"c": None}})[["job"]], more.y).tree_
    resumed = arbor.run(program, {"m": apart, "d": more}).trees[0]  # its rules do not count an unseen level as missing
    assert "c" in resumed.inputs[0].levels
    assert resumed.predict(more).tolist() == more.y.tolist()

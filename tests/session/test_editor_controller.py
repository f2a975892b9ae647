"""The editor's Python side, asked as the front end asks it."""

import datetime as dt
import json
import sqlite3

import numpy as np
import pandas as pd
import pytest
from shown_trees import loans

import arbor
from arbor.session.editor.controller import Controller

N = 1500
RNG = np.random.default_rng(0)
GRADES = ["low", "fair", "good", "top"]
X = pd.DataFrame({
    "number": np.where(RNG.random(N) < 0.1, np.nan, RNG.normal(size=N)),
    "coded": np.where(RNG.random(N) < 0.2, RNG.choice([-99, -98], N), RNG.integers(0, 500, N)),
    "few": RNG.integers(0, 4, N),
    "single": RNG.choice([0.1, 0.2, 0.7], N).astype(np.float32),
    "day": np.datetime64("2020-01-01") + RNG.integers(0, 900, N),
    "moment": pd.to_datetime(RNG.integers(16 * 10**8, 17 * 10**8, N), unit="s", utc=True),
    "wait": pd.to_timedelta(RNG.integers(0, 10**6, N), unit="s"),
    "clock": [dt.time(hour, 30) for hour in RNG.integers(0, 24, N)],
    "grade": pd.Categorical(RNG.choice([*GRADES, None], N), GRADES, ordered=True),
    "job": RNG.choice(["a", "b", "c", "d", None], N),
    "flag": RNG.random(N) < 0.5,
    "postcode": [f"p{k}" for k in RNG.integers(0, 3000, N)],
    "constant": 1.0,
    "empty": np.nan,
})  # fmt: skip
SIGNAL = X.number.fillna(2).to_numpy() + X.few.to_numpy() / 2 + RNG.normal(size=N)
TARGETS = {
    "two classes": (SIGNAL > 1, {}),
    "many classes": (np.array(list("abcdefghijkl"))[np.clip(SIGNAL * 2, 0, 11).astype(int)], {"criterion": "chi2"}),
    "numbers": (SIGNAL, {"max_branches": 3}),
    "medians": (SIGNAL, {"criterion": "absolute_error"}),
    "rates": (RNG.poisson(np.exp(SIGNAL / 3)), {"exposure": RNG.uniform(0.2, 2, N)}),
}


def start(target="two classes"):
    y, options = TARGETS[target]
    return arbor.Session(X, y, special_codes={"coded": [-99, -98]}, **options)


class Page:
    def __init__(self, session, save=None):
        self.session, self.controller = session, Controller(session, save)
        self.view = self.ask("view")["view"]

    def send(self, do, **request):
        if "input" in request:
            request["input"] = [one.name for one in self.session.tree.inputs].index(request["input"])
        reply = self.controller.handle(json.loads(json.dumps({"do": do, **request})))
        return json.loads(json.dumps(reply, allow_nan=False))

    def ask(self, do, **request):
        reply = self.send(do, **request)
        assert "error" not in reply, (reply, request)
        return reply

    def step(self, do, **request):
        self.view = self.ask(do, version=self.view["version"], **request)["view"]

    def refusal(self, do, **request):
        before = self.session.tree, self.session.steps
        error = self.send(do, version=self.view["version"], **request)["error"]
        assert (self.session.tree, self.session.steps) == before
        return error


def cuts(*texts, strays=(None,)):
    return {"cuts": [{"at": 0, "text": text} for text in texts], "strays": list(strays)}


@pytest.mark.parametrize("target", TARGETS)
def test_the_draft_of_each_input_sends_rows_as_its_best_rule_and_as_its_preview_says(target):
    page = Page(session := start(target))
    ranked, profiles = page.ask("node", node=0)["inputs"], session.profiles(0)
    assert [one["name"] for one in ranked] == [profile.input.name for profile in profiles]
    for profile in profiles:
        name = profile.input.name
        chart = page.ask("input", node=0, input=name)
        assert sum(one["rows"] for one in chart["bins"] + chart["strays"]) == N
        if profile.rule is None:
            assert "two branches" in page.refusal("split", node=0, input=name, draft=chart["draft"])
            continue
        branches = page.ask("preview", node=0, input=name, draft=chart["draft"])["branches"]
        page.step("split", node=0, input=name, draft=chart["draft"])
        root = session.tree.node(0)
        assert [branch["cells"][0] for branch in branches] == [f"{child.rows:,}" for child in root.children]
        assert root.rule.gain == pytest.approx(profile.rule.gain), name
        leaves = session.tree.apply(X)
        page.step("split", node=0, input=name, draft=page.ask("input", node=0, input=name)["draft"])
        assert (session.tree.apply(X) == leaves).all()
        page.step("prune", node=0)


@pytest.mark.parametrize(
    ("name", "text", "cut"),
    [
        ("number", " -0.25", -0.25),
        ("day", "2021-03", np.datetime64("2021-03-01")),
        ("moment", "2022-01-01T12:30Z", np.datetime64("2022-01-01T12:30")),
        ("wait", "1.5 d", np.timedelta64(36, "h")),
        ("clock", "14:00", dt.time(14)),
        ("grade", "good", "good"),
    ],
)
def test_a_cut_means_the_same_typed_dragged_or_in_python(name, text, cut):
    page, expected = Page(start()), start()
    expected.split(0, name, cuts=[cut])
    [read] = page.ask("preview", node=0, input=name, draft=cuts(text))["cuts"]
    for draft in (cuts(text), cuts(read["text"]), {"cuts": [read | {"text": None}], "strays": [None]}):
        page.step("split", node=0, input=name, draft=draft)
        assert page.session.tree.node(0).rule == expected.tree.node(0).rule
        page.step("undo")


@pytest.mark.parametrize(
    ("strays", "arguments"),
    [
        ([-1, -2, -3], {"missing": "only", "special": {-99: "only", -98: "only"}}),
        ([0, -2, -2], {"missing": 0, "special": "only"}),
        ([-3, 1, -3], {"missing": 2, "special": {-99: 1, -98: 2}}),
        (["distribute", 0, 1], {"missing": "distribute", "special": {-99: 0, -98: 1}}),
    ],
)
def test_missing_values_and_codes_go_where_they_are_placed_and_are_shown_there(strays, arguments):
    page, expected = Page(start()), start()
    expected.split(
        0,
        "coded",
        cuts=[
            100,
        ],
        **arguments,
    )
    page.step("split", node=0, input="coded", draft=cuts("100", strays=strays))
    assert page.session.tree == expected.tree
    assert page.ask("input", node=0, input="coded")["draft"]["strays"] == strays


def test_automatic_places_in_a_split_that_is_replaced_are_those_of_its_preview():
    page = Page(session := start())
    session.split(0, "coded", cuts=[100], missing="only", special="only")
    page.view, draft = page.ask("view")["view"], cuts("200", strays=[None] * 3)
    branches = page.ask("preview", node=0, input="coded", draft=draft)["branches"]
    page.step("split", node=0, input="coded", draft=draft)
    assert [branch["cells"][0] for branch in branches] == [f"{child.rows:,}" for child in session.tree.node(0).children]


def test_a_refusal_says_why_and_changes_nothing():
    page = Page(start())
    for name, draft, why in [
        ("number", cuts("1,5"), "The cut '1,5' is not a number"),
        ("number", cuts("nan"), "is not a number"),
        ("number", cuts("1", "1.0"), "Two cuts are the same"),
        ("day", cuts("today"), "is not a date"),
        ("grade", cuts("best"), "is not a level"),
        ("job", {"placed": [0, 0, 1, 1], "size": 3, "strays": [0]}, "Branch 3 has no level yet"),
    ]:
        assert why in page.refusal("split", node=0, input=name, draft=draft)
    assert "whole number" in page.refusal("grow", node=0, levels="-1", rows="")
    assert "no further split" in page.refusal("grow", node=0, levels="", rows="1000")
    assert "no step to undo" in page.refusal("undo")
    assert "no node 7" in page.refusal("prune", node=7)
    for request in ({}, [], {"do": []}, {"do": "node"}, {"do": "input", "node": 0, "input": 99}, {"do": "take"}):
        assert "did not understand" in page.controller.handle(request)["error"]
    assert "did not understand" in page.refusal("train", node=0)


def test_a_step_from_a_view_that_is_out_of_date_is_refused():
    page = Page(session := start())
    session.split(0, "few", cuts=[2])
    assert "changed elsewhere" in page.refusal("undo")


def test_optimising_counts_leaves_below_the_node_and_leaves_no_limit_behind():
    page = Page(session := start())
    page.step("split", node=0, input="few", draft=cuts("1", "2"))
    page.step("optimize", node=3, leaves="3")
    assert (session.tree.n_leaves, session.options.max_leaf_nodes) == (5, None)
    page.step("undo")
    assert session.tree.n_leaves == 3


def test_a_large_tree_comes_with_few_cards_and_the_others_on_request():
    page = Page(start("numbers").train(min_samples_leaf=1))
    ids = page.view["nodes"]["id"]
    assert len(page.view["cards"]) < len(ids) / 5
    [[id, _, card]] = page.ask("cards", ids=ids[-1:], version=page.view["version"])["cards"]
    assert id == ids[-1] and f">{id}<" in card and "1 row" in card


def test_what_is_taken_away_is_the_tree(tmp_path):
    rows, y = loans(0, 500)
    session = arbor.Session(rows, y).train(max_depth=2)
    page, tree = Page(session), session.tree

    def take(kind):
        return page.ask("take", kind=kind, dialect="sqlite", table="main.my loans")["text"]

    (tmp_path / "model.json").write_text(take("model"), encoding="utf-8")
    assert arbor.load(tmp_path / "model.json") == tree
    assert page.ask("save")["text"] == take("model")
    assert Page(session, lambda saved: f"{saved.n_leaves} saved").ask("save") == {"message": f"{tree.n_leaves} saved"}
    assert take("script") == session.script()
    assert all(str(rule) in take("rules") for rule in tree.rules())
    assert take("report").startswith("<!DOCTYPE html>")
    database = sqlite3.connect(":memory:")
    pd.DataFrame(rows).to_sql("my loans", database)
    assert pd.read_sql(take("sql"), database)["node"].tolist() == tree.apply(rows).tolist()
    database.close()


def test_a_session_without_rows_can_still_be_pruned():
    page = Page(arbor.Session.resume(start().train(max_depth=2).tree))
    assert "training data" in page.ask("node", node=0)["why"]
    page.step("prune", node=0)
    assert page.view["nodes"]["id"] == [0]


def test_a_node_is_ranked_anew_when_a_split_above_it_moves():
    page = Page(session := start())
    low, _ = session.split(0, "few", cuts=[2])
    deeper, _ = session.split(low, "number", cuts=[0])
    for cut in (2, 3):
        session.edit(0, "few", cuts=[cut])
        chart = page.ask("input", node=deeper, input="day")
        assert sum(one["rows"] for one in chart["bins"]) == session.tree.node(deeper).rows

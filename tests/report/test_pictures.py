"""The layout, the SVG, the PNG and the matplotlib picture."""

import sys
from dataclasses import replace
from io import BytesIO
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from handmade import AMOUNT, chain, make_tree, random_tree, split
from shown_trees import HOSTILE, NAME, hostile_tree

from arbor import Rule, TreeClassifier, TreeRegressor
from arbor.base.schema import Input, Target
from arbor.base.text import label_text
from arbor.cli import main
from arbor.model.decisions import Decisions
from arbor.report.cards import WIDTH
from arbor.report.drawing import draw
from arbor.report.layout import GAP, centres, excerpt
from arbor.report.shapes import Box, Text, text_width, wrapped

X = Input("x", complete=True)


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def slow_centres(children, heights, node=0):
    """Each card of a subtree as (node, depth, centre), where every sibling is pushed past all the cards before it."""
    placed, move = [], 0
    for child in children[node]:
        own = slow_centres(children, heights, child)
        clashes = [y + (heights[a] + heights[b]) / 2 + GAP - z for a, d, y in placed for b, e, z in own if d == e]
        move = max(clashes, default=0)
        placed += [(b, e, z + move) for b, e, z in own]
    return [(node, 0, 0), *[(a, d + 1, y - move / 2) for a, d, y in placed]]


@pytest.mark.parametrize("seed", range(15))
def test_layout_equals_its_slow_twin_and_no_cards_overlap(seed):
    links = random_tree(seed).nodes.links
    children = [range(first, first + n) for first, n in links[["first_child", "n_children"]].tolist()]
    heights = np.random.default_rng(seed).integers(40, 100, len(links))
    ys = np.array(centres(children, heights))
    assert ys - ys[0] == pytest.approx([y for _, _, y in sorted(slow_centres(children, heights))])
    assert min(ys - heights / 2) == pytest.approx(0)
    for a, b in pairwise(range(len(links))):
        assert links["depth"][a] != links["depth"][b] or ys[b] - ys[a] >= (heights[a] + heights[b]) / 2 + GAP - 1e-9


@pytest.mark.parametrize("seed", range(5))
def test_folding_keeps_its_limits_and_accounts_for_every_leaf(seed):
    tree = random_tree(seed)
    shown, _, hidden = excerpt(tree, max_leaves=7, max_depth=3)
    assert shown.n_leaves <= 7 and shown.depth <= 3
    assert shown.n_leaves - len(hidden) + sum(hidden.values()) == tree.n_leaves


def test_a_multiway_picture_has_level_names_rates_and_bars(tmp_path):
    job = Input("job", "nominal", "text", ("Mgr", "Office", "Sales", "Self"), complete=True)
    rule = Rule("job", groups=[["Mgr", "Office"], ["Sales"], ["Self"]])
    tree = make_tree([job], split(rule, (30, 10), (5, 15), (0, 1)))
    svg = tree.to_svg(tmp_path / "tree.svg")
    assert (tmp_path / "tree.svg").read_text() == svg
    assert {"job in {Mgr, Office}", "job = Sales", "yes: 25.0%", "40 rows", "1 row"} <= set(texts(svg))
    assert "no: 75.0%" in texts(tree.to_svg(event="no"))
    _, yes, no = [shape for shape in draw(tree).groups[2].shapes if isinstance(shape, Box)]
    assert no.width == pytest.approx(3 * yes.width)


def test_estimates_appear_beside_observations_and_decisions():
    tree = make_tree([X], split(Rule("x", [1]), (1, 1e9), (1, 1e9 + 1)), AMOUNT)
    tree.nodes.values[2] -= 0.25
    assert {"1,000,000,000.750", "1,000,000,001.000"} <= {text.split()[-1] for text in texts(tree.to_svg())}
    decisions = Decisions(("accept", "refuse"), ((1, 0), (-5, 0)))
    assert "decides refuse" in texts(make_tree([X], (7, 3), decisions=decisions).to_svg())


def test_only_a_notable_gap_between_estimate_and_observation_is_mentioned():
    tree = make_tree([X], split(Rule(X.name, [1]), (90, 10), (10, 90)))
    tree.nodes.values[1:] += [[-0.005, 0.005], [0.1, -0.1]]
    assert [text for text in texts(tree.to_svg()) if "observed" in text] == ["observed 90.0%"]
    assert str(tree).count("observed") == 1


def test_rare_classes_share_a_colour():
    tree = make_tree([X], tuple(range(1, 31)), Target("y", "nominal", tuple(range(30))))
    assert {"y = 29", "21 other classes"} <= set(texts(tree.to_svg()))


def test_a_long_level_list_keeps_its_count():
    codes = Input("code", "nominal", "text", tuple(f"district {k:03}" for k in range(300)))
    rule = Rule("code", groups=[codes.levels[:100], codes.levels[100:]], unseen=1)
    assert "... 98 more} or missing" in " ".join(texts(make_tree([codes], split(rule, (1, 0), (0, 1))).to_svg()))


def test_a_rare_event_gets_more_places():
    assert "yes: 0.030%" in texts(make_tree([X], (9997, 3)).to_svg())


def test_a_branch_is_drawn_alone_and_folded():
    shown = texts(chain(10).to_svg(node=4, max_depth=1))
    assert {"1.5 <= x < 2.5", "+8"} <= set(shown) and "All rows" not in shown


@pytest.mark.parametrize("name", ["x", "a_very_long_name_" * 5])
@pytest.mark.parametrize("cuts", [[0.1 + 0.2], [44.733657351338145], [1.000000012345678, 1.000000023456789]])
def test_pictures_have_every_digit_of_a_cut(name, cuts):
    tree = make_tree([replace(X, name=name)], split(Rule(name, cuts), *[(1, 1)] * (len(cuts) + 1)))
    shown = "".join(texts(tree.to_svg()))
    assert all(shown.count(repr(cut)) == 2 for cut in cuts)


@pytest.mark.parametrize("text", ["W" * 200, "住宅ローン" * 20, "a b " * 50, "income >= 56500.25 or missing"])
def test_wrapped_lines_fit(text):
    lines = wrapped(text, 120, 3)
    assert len(lines) <= 3 and max(map(text_width, lines)) <= 120
    assert text.replace(" ", "").startswith("".join(lines).replace(" ", "").removesuffix("…"))


def test_users_text_stays_text_inside_its_card():
    tree = hostile_tree()
    root = ElementTree.fromstring(tree.to_svg())
    assert {element.tag.partition("}")[2] for element in root.iter()} == {"svg", "title", "rect", "g", "path", "text"}
    tooltips = "\n".join(element.text for element in root.iterfind(".//{*}title"))
    assert NAME in tooltips and all(label_text(level) in tooltips for level in HOSTILE)
    for group in draw(tree).groups[1:]:
        for text in group.shapes:
            if isinstance(text, Text) and text.anchor == "start":
                assert text.x + text_width(text.text, text.size, text.bold) < WIDTH


def test_a_very_deep_tree_is_drawn():
    assert len(ElementTree.fromstring(chain(1199).to_svg()).findall(".//{*}path")) == 2 * 1199


@pytest.mark.parametrize(
    ("view", "message"),
    [
        ({"max_leaves": 0}, "max_leaves must be"),
        ({"max_depth": -1}, "max_depth must be"),
        ({"node": 99}, "no node 99"),
        ({"event": "maybe"}, r"one of \{no, yes\}, not 'maybe'"),
    ],
)
def test_bad_views_are_refused(view, message):
    with pytest.raises(ValueError, match=message):
        chain(2).to_svg(**view)


@pytest.fixture
def pyplot():
    pytest.importorskip("matplotlib").use("agg")
    from matplotlib import pyplot

    yield pyplot
    pyplot.close("all")


@pytest.mark.parametrize("make", [hostile_tree, lambda: chain(1199), lambda: chain(0)])
def test_matplotlib_draws_the_text_of_the_svg(pyplot, make):
    tree = make()
    ax = tree.plot(max_leaves=12)
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.texts] == texts(tree.to_svg(max_leaves=12))


def test_text_scales_with_the_axes(pyplot):
    figure, (small, large) = pyplot.subplots(1, 2, figsize=(12, 8), width_ratios=(1, 2))
    assert [chain(2).plot(ax) for ax in (small, large)] == [small, large]
    figure.canvas.draw()
    assert large.texts[0].get_fontsize() == pytest.approx(2 * small.texts[0].get_fontsize())


def test_missing_matplotlib_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"needs matplotlib.*\[plot\]"):
        chain(1).plot()
    with pytest.raises(ImportError, match=r"needs matplotlib.*\[plot\]"):
        chain(1).to_png()


def cards_of(tree, **view):
    """The lines of each card, by node id."""
    return {
        int(group.tooltip.split()[1].rstrip(":")): [shape.text for shape in group.shapes if isinstance(shape, Text)]
        for group in draw(tree, **view).groups[1:]
    }


@pytest.fixture(scope="module")
def policies():
    rng = np.random.default_rng(0)
    age, years = rng.integers(18, 80, 3000), rng.uniform(0.1, 1, 3000)
    claims = rng.poisson(years * np.where(age < 35, 1.2, 0.3))
    table = pd.DataFrame({"age": age, "years": years, "claims": claims, "w": rng.integers(1, 4, 3000)})
    return table.assign(bad=np.where(claims > 0, "yes", "no"), cost=claims * rng.gamma(2, 20 * age))


def figure(lines, name):
    (line,) = [line for line in lines if line.startswith(name)]
    return float(line.split()[-1].replace(",", "").rstrip("%"))


def test_holdout_and_validation_rates_equal_those_of_pandas(policies):
    train, valid, held = policies[:1500], policies[1500:2200], policies[2200:]
    tree = TreeClassifier(max_depth=2).fit(train[["age"]], train.bad, X_val=valid[["age"]], y_val=valid.bad).tree_
    cards = cards_of(tree, X=held, y=held.bad, sample_weight=held.w, validation=True)
    assert tree.n_leaves > 1
    for name, rows in {"Training": train.assign(w=1), "Validation": valid.assign(w=1), "Holdout": held}.items():
        for leaf, own in rows.groupby(tree.apply(rows)):
            rate = own.w[own.bad == "yes"].sum() / own.w.sum()
            assert cards[leaf][cards[leaf].index(f"{name} {rate:.1%}") + 1] == f"{len(own):,} rows"
    assert "Validation" not in tree.to_svg(X=held, y=held.bad) + tree.to_svg()
    assert "Holdout" not in tree.to_svg(X=train, y=train.bad)
    assert cards_of(tree, max_depth=0, X=held, y=held.bad, sample_weight=held.w, validation=True)[0][:-1] == cards[0]
    assert "Holdout n/a" in texts(tree.to_svg(X=held[:1], y=held.bad[:1]))


@pytest.mark.parametrize(
    ("criterion", "y", "per", "nouns"),
    [("poisson", "claims", "years", ("exposure", "claims")), ("gamma", "cost", "claims", ("claims", "amount"))],
)
def test_rate_and_severity_cards_show_exposure_and_claims(policies, criterion, y, per, nouns):
    train, held = policies[:2000], policies[2000:]
    tree = TreeRegressor(criterion=criterion, max_depth=1).fit(train[["age"]], train[y], exposure=train[per]).tree_
    plain, beside = cards_of(tree), cards_of(tree, X=held, y=held[y], exposure=held[per], sample_weight=held.w)
    for leaf, own in train.groupby(tree.apply(train)):
        assert [figure(plain[leaf], noun) for noun in nouns] == pytest.approx(own[[per, y]].sum().tolist(), rel=1e-3)
        assert not any(line.endswith(" rows") for line in plain[leaf] if line != "All rows")
    for leaf, own in held.groupby(tree.apply(held)):
        weight, total = own.w @ own[per], own.w @ own[y]
        shown = [figure(beside[leaf][-3:], name) for name in ("Holdout", *nouns)]
        assert shown == pytest.approx([total / weight, weight, total], rel=1e-3)


def test_counts_without_exposure_are_not_called_claims(policies):
    tree = TreeRegressor(criterion="poisson", max_depth=1).fit(policies[["age"]], policies.claims).tree_
    assert "3,000 rows" in cards_of(tree)[0]


@pytest.mark.parametrize(
    ("view", "message"), [({"X": [[1]]}, "both X and y"), ({"validation": True}, "without validation rows")]
)
def test_rates_need_their_rows(view, message):
    with pytest.raises(ValueError, match=message):
        chain(1).to_svg(**view)


def test_an_estimate_is_not_called_a_mean_and_the_target_has_its_label():
    tree = make_tree([X], split(Rule("x", [1]), (1, 10), (1, 20)), replace(AMOUNT, label="Paid in <$>"))
    assert "mean" not in tree.to_svg() + repr(tree.explain({"x": 0}))
    assert {"estimate 10.00", f"{AMOUNT.name}: Paid in <$>"} <= set(texts(tree.to_svg()))


@pytest.mark.parametrize(
    "parts",
    [
        ["months_", "since_", "last_", "delinquency_", "on_", "record"],
        ["Number", "Of", "Open", "Credit", "Lines", "And", "Loans"],
        ["applicant.", "employment.", "duration.", "years"],
        ["Nettohaushaltseinkommensbetrag"],
    ],
)
def test_names_break_only_at_their_joints(parts):
    name = "".join(parts)
    lines = cards_of(make_tree([replace(X, name=name)], split(Rule(name, [1.5]), (1, 1), (1, 1))))[1]
    assert all(any(part in line for line in lines) for part in parts)


@pytest.mark.parametrize(
    "make", [hostile_tree, lambda: make_tree([X], split(Rule("x", [1e15 / 7]), (1e9, 8e13), (1, 9e13)), AMOUNT)]
)
def test_text_in_a_wide_font_stays_inside_its_card_and_apart(pyplot, make):
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    for group in draw(make()).groups[1:]:
        ends = {}
        for text in [shape for shape in group.shapes if isinstance(shape, Text) and shape.text.isascii()]:
            font = FontProperties(family=["DejaVu Sans"], weight="bold" if text.bold else "normal", size=text.size)
            width = text_to_path.get_text_width_height_descent(text.text, font, False)[0]
            left = text.x - width * (text.anchor == "end")
            assert ends.get(text.y, 0) < left and left + width < WIDTH
            ends[text.y] = left + width


def test_a_png_has_the_size_and_the_colours_of_the_drawing_whatever_the_settings(pyplot, tmp_path):
    tree = make_tree([replace(X, name="$доход^$")], split(Rule("$доход^$", [1]), (9, 1), (1, 9)))
    drawing, content = draw(tree), tree.to_png(tmp_path / "tree.png", scale=3)
    pixels = pyplot.imread(BytesIO(content))
    assert pixels.shape[:2] == (np.ceil(3 * drawing.height), np.ceil(3 * drawing.width))
    card = drawing.groups[-1]
    bar = card.shapes[-2]
    colour = pixels[int(3 * (card.y + bar.y + 3)), int(3 * (card.x + bar.x + 3)), :3]
    assert "#" + bytes(np.rint(255 * colour).astype(np.uint8)).hex() == bar.fill
    with pyplot.rc_context({"figure.facecolor": "black", "font.style": "italic", "text.usetex": True}):
        assert tree.to_png(scale=3) == content == (tmp_path / "tree.png").read_bytes()
    assert not pyplot.get_fignums()


def test_a_character_that_the_main_font_lacks_comes_from_another(pyplot, recwarn):
    name = "\N{SCRIPT SMALL G}"  # matplotlib's STIX fonts have it
    assert make_tree([replace(X, name=name)], split(Rule(name, [1]), (9, 1), (1, 9))).to_png().startswith(b"\x89PNG")
    assert not recwarn.list


@pytest.mark.parametrize(("scale", "message"), [(0, "scale must be"), (np.nan, "scale must be"), (90, "too large")])
def test_an_absurd_png_is_refused(tmp_path, scale, message):
    with pytest.raises(ValueError, match=message):
        chain(3).to_png(tmp_path / "tree.png", scale=scale)
    assert not list(tmp_path.iterdir())


def test_the_command_draws_what_python_does(pyplot, policies, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    train, held = policies[:2000], policies[2000:]
    tree = TreeRegressor(max_depth=2).fit(train[["age"]], train.claims, exposure=train.years).tree_
    tree.save("model.json")
    held.to_csv("held.csv", index=False)
    assert (
        main(
            [
                "export",
                "model.json",
                "held.csv",
                "--exposure",
                "years",
                "--max-depth",
                "1",
                "--scale",
                "1",
                "-o",
                "tree.png",
            ]
        )
        == 0
    )
    expected = tree.to_png(scale=1, max_depth=1, X=held, y=held.claims, exposure=held.years)
    assert (tmp_path / "tree.png").read_bytes() == expected
    for flags, message in {
        "-o t.svg --scale 2": "--scale is for png",
        "held.csv -o t.py": "are for svg and png",
        "-o t.png --exposure years": "is for a FILE",
        "-o t.png --scale 99": "lower --scale",
        "-o t.png --with-validation": "without validation rows",
    }.items():
        assert main(["export", "model.json", *flags.split()]) == 1
        assert message in capsys.readouterr().err


def test_cards_and_explanations_give_the_action_where_there_is_one():
    tree = make_tree([X], split(Rule("x", [1]), (1, 10), split(Rule("x", [2]), (1, 20), (1, 30))), AMOUNT)
    tree = tree.assign({1: "accept", 3: "refer", 4: "decline"})

    def actions(**view):
        return {id: lines[-1] for id, lines in cards_of(tree, **view).items() if lines[-1] in tree.prediction_labels}

    assert actions() == {1: "accept", 3: "refer", 4: "decline"}
    assert actions(max_depth=1) == {1: "accept"}
    explanation = tree.explain({"x": 1.5})
    assert (explanation.prediction, explanation.estimate) == ("refer", 20)
    assert "decides refer, with estimate = 20.00" in repr(explanation)

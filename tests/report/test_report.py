"""The HTML report: its data, and its behaviour in Chromium."""

import json
import re

import numpy as np
import pytest
from handmade import chain, random_tree
from shown_trees import HOSTILE_X, HOSTILE_Y, NAME, hostile_tree, loans
from sklearn import metrics

from arbor import TreeClassifier, TreeRegressor
from arbor.report import page as report_page
from arbor.report.layout import centres

TRAIN, VALIDATE, TEST = loans(0, 2000), loans(1, 1000), loans(2, 500)


@pytest.fixture(scope="module")
def tree():
    return TreeClassifier(max_competitors=2, max_surrogates=1, min_samples_leaf=30).fit(*TRAIN).tree_


@pytest.fixture
def data_of(tmp_path):
    def data_of(tree, *rows, **options):
        tree.report(tmp_path / "report.html", *rows, **options)
        text = (tmp_path / "report.html").read_text(encoding="utf-8")
        return json.loads(re.search(r'application/json">(.*?)</script>', text)[1])

    return data_of


def test_rows_that_made_or_chose_the_tree_are_never_called_holdout(data_of):
    tree = TreeClassifier().fit(*TRAIN, X_val=VALIDATE[0], y_val=VALIDATE[1]).tree_
    everything = {name: np.append(TRAIN[0][name], TEST[0][name]) for name in TEST[0]}, np.append(TRAIN[1], TEST[1])
    for rows in [(), TRAIN, VALIDATE, everything]:
        data = data_of(tree, *rows)
        assert "Holdout" not in json.dumps(data)
        assert data["samples"] == ["Training", "Validation", "Given"][: 3 if rows else 2]
        assert bool(data["notice"]) == bool(rows)
    assert data_of(tree, *TRAIN, label="Holdout")["samples"][-1] == "Given"
    assert data_of(tree, *TEST)["samples"][-1] == "Holdout"
    assert data_of(tree, *everything, label="Book")["samples"][-1] == "Book"


@pytest.mark.parametrize("method", ["cost_complexity", "best_of_size"])
def test_the_slider_has_every_subtree_and_its_holdout_score(data_of, method):
    tree = TreeClassifier(sequence=method, min_samples_leaf=40).fit(*TRAIN).tree_
    data = data_of(tree, *TEST)
    nodes = data["nodes"]
    for place, score in enumerate(data["sequence"]["curves"][-1]["y"]):
        subtree = tree.sequence.at(place)
        split = [
            id for id, at in zip(nodes["id"], nodes["switches"], strict=True) if np.searchsorted(at, place + 1) % 2
        ]
        assert split == subtree.nodes.ids[subtree.nodes.links["n_children"] > 0].tolist()
        assert score == pytest.approx(subtree.assess(*TEST).score())


def test_the_figures_of_separation_are_scikit_learns(data_of, tree):
    (X, y), weights = TEST, np.arange(500) % 3 + 0.5
    fit = {title: cells[-1] for title, *cells in data_of(tree, X, y, sample_weight=weights)["tables"][0][2]}
    false_alarms, hits, _ = metrics.roc_curve(y == "good", tree.predict_proba(X)[:, 1], sample_weight=weights)
    area = metrics.auc(false_alarms, hits)
    expected = {"AUC": area, "Gini coefficient": 2 * area - 1, "Kolmogorov-Smirnov": max(hits - false_alarms)}
    assert {title: float(fit[title]) for title in expected} == pytest.approx(expected, abs=5e-4)

    regression = TreeRegressor().fit(TRAIN[0], (TRAIN[1] == "bad") * 7.0).tree_
    shown = dict(data_of(regression, X, (y == "bad") * 7.0, sample_weight=weights)["headline"])["Holdout R²"]
    r2 = metrics.r2_score((y == "bad") * 7.0, regression.predict(X), sample_weight=weights)
    assert float(shown) == pytest.approx(r2, abs=5e-4)


def test_without_other_rows_the_headline_is_cross_validated(data_of, tree):
    shown = dict(data_of(tree)["headline"])["Cross-validation Brier score"]
    assert float(shown) == pytest.approx(tree.sequence.cross_validation[tree.sequence.selected], abs=5e-5)


def test_a_reader_is_told_of_class_weights(data_of, tree):
    assert "class weights" in data_of(TreeClassifier(class_weight="balanced").fit(*TRAIN).tree_)["notice"]
    assert data_of(tree)["notice"] == ""


def test_a_vast_unpruned_tree_is_left_out(data_of, tree, monkeypatch):
    monkeypatch.setattr(report_page, "MAX_EXPLORED_LEAVES", 1)
    data = data_of(tree, *TEST)
    assert data["nodes"]["id"] == tree.nodes.ids.tolist() != tree.full.nodes.ids.tolist()
    assert data["sequence"]["leaves"][-1] == tree.n_leaves


def test_a_failed_report_leaves_the_old_file(tree, tmp_path):
    (path := tmp_path / "report.html").write_text("old")
    with pytest.raises(ValueError, match="both X and y"):
        tree.report(path, TEST[0])
    with pytest.raises(ValueError, match="no column 'score'"):
        tree.report(path, {name: column for name, column in TEST[0].items() if name != "score"}, TEST[1])
    assert path.read_text() == "old"


@pytest.fixture
def show(browser, tmp_path):
    """Open a report. Any error in the page, and any request beyond the file itself, fails the test."""
    context = browser.new_context(offline=True, viewport={"width": 1400, "height": 1000})
    page, path, faults = context.new_page(), tmp_path / "report.html", []
    page.set_default_timeout(20_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def show(tree, *rows, **options):
        tree.report(path, *rows, **options)
        page.goto(path.as_uri())
        return page

    yield show
    context.close()
    assert faults == []


def n_cards(page):
    return page.locator("[data-node]").count()


def test_a_click_shows_the_rule_the_figures_and_the_competitors(show, tree):
    page = show(tree, *TEST)
    node, assessed = tree.node(0).children[1], tree.assess(*TEST).nodes
    page.click(f'[data-node="{node.position}"]')
    panel = page.inner_text("#node")
    rates = [f"{assessed[key][node.position]:.1%}" for key in ("training_rate_bad", "rate_bad")]
    assert f"Node {node.id}" in panel and tree.node(0).rule.input in page.inner_text("#node ul")
    assert f"Rows\t{node.rows:,}\t{assessed['rows'][node.position]:,.0f}" in panel
    assert "\t".join(["bad", *rates]) in panel
    assert node.competitors and all(rule.input in panel for rule in node.competitors + node.surrogates)

    page.click("#leaves tbody tr")
    riskiest = max(tree.rules(), key=lambda rule: rule.probabilities["good"])
    assert page.locator("#node li").all_inner_texts() == list(map(str, riskiest.conditions))


def test_the_slider_moves_the_tree_the_leaves_and_the_marker(show, tree):
    page = show(tree, *TEST)
    fitted_marker = page.get_attribute(".marker", "d")
    page.fill("#slider", "1")
    assert (page.inner_text("#size"), n_cards(page), page.locator("#leaves tbody tr").count()) == ("2 leaves", 3, 2)
    assert page.get_attribute(".marker", "d") != fitted_marker
    assert f"{tree.sequence.cross_validation[1]:.4}" in page.inner_text("#sequence .key")
    page.click("#sequence svg", position={"x": 58, "y": 80})
    assert n_cards(page) == 1
    page.click("#reset")
    assert (page.inner_text("#size"), page.get_attribute(".marker", "d")) == (f"{tree.n_leaves} leaves", fitted_marker)


def test_folding_zooming_dragging_and_keys(show, tree):
    page = show(tree)
    page.click('[data-fold="0"]')
    assert (n_cards(page), page.text_content('[data-fold="0"] text')) == (1, f"+{tree.n_leaves}")
    page.click("#unfold")
    assert n_cards(page) == tree.n_nodes
    card = page.locator('[data-node="1"] .frame')
    before = card.bounding_box()
    page.mouse.move(before["x"] + 9, before["y"] + 9)
    page.mouse.down()
    page.mouse.move(before["x"] + 59, before["y"] + 9)
    page.mouse.up()
    assert card.bounding_box()["x"] == pytest.approx(before["x"] + 50, abs=1)
    page.click("#zoom-in")
    assert card.bounding_box()["width"] == pytest.approx(1.4 * before["width"], rel=0.01)
    for key in ("ArrowRight", "ArrowDown"):
        page.press("#canvas", key)
    assert page.inner_text("#node h2").startswith("Node 2")


def test_the_page_lays_out_a_tree_as_the_svg_does(show):
    tree = random_tree(3)
    page = show(tree)
    page.click("#unfold")
    heights, ys = page.evaluate("[nodes.height, nodes.id.map((_, node) => canvas.y.get(node))]")
    children = [range(first, first + n) for first, n in tree.nodes.links[["first_child", "n_children"]].tolist()]
    expected = np.array(centres(children, heights))
    assert ys == pytest.approx(expected - expected[0])


def test_two_thousand_leaves_open_folded_and_any_node_can_be_found(show):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 3))
    model = TreeRegressor(criterion="squared_error", subtree="largest", min_samples_leaf=1, max_leaf_nodes=2000)
    tree = model.fit(X, X.sum(axis=1)).tree_
    page = show(tree)
    assert page.inner_text("#size") == "2,000 leaves" and n_cards(page) < 50
    page.click("#unfold")
    assert n_cards(page) == 0 and page.locator(".map").bounding_box()["width"] > 800
    page.click("#canvas")
    assert page.is_visible(".selected") and not page.inner_text("#node h2").startswith("Node 0")
    page.fill("#search", "3998")
    assert page.inner_text("#node h2").startswith("Node 3998") and page.is_visible(".selected")
    assert n_cards(page) < 200


def test_a_very_deep_tree(show):
    page = show(chain(1199))
    page.fill("#search", "x >= 1198.5")
    assert "depth 1199" in page.inner_text("#node h2")


def test_users_text_stays_text(show):
    page = show(hostile_tree(), HOSTILE_X, HOSTILE_Y, title="<i>R&D</title>")
    page.click("#unfold")
    assert page.title() == page.inner_text("h1") == "<i>R&D</title>"
    assert page.locator("b, u, s, img, i:not(.key i)").count() == 0 and page.locator("script").count() == 2
    assert all(text in page.inner_text("#leaves") for text in (NAME, "'</script>'", "'<!--<script>'", "Zürich"))


def test_a_root_alone_says_why(show):
    page = show(TreeClassifier().fit({"x": [1, 2, 3]}, ["a", "a", "a"]).tree_)
    assert "the target has only one value" in page.inner_text("#notice")
    assert n_cards(page) == 1 and page.is_hidden("#sequence") and page.is_hidden("#gains")


def test_a_tree_outside_the_sequence_and_a_holdout_without_events(show, tree):
    pruned = tree.full.pruned([1])
    page = show(pruned, TEST[0], ["bad"] * len(TEST[1]))
    assert pruned.sequence.selected is None and page.inner_text("#size") == f"{pruned.n_leaves} leaves"
    assert "nan" not in page.inner_text("body").lower()

"""The HTML report: its data, and its behaviour in Chromium."""

import io
import json
import re
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest
from handmade import chain, random_tree
from shown_trees import HOSTILE_X, HOSTILE_Y, NAME, hostile_tree, loans
from sklearn import metrics

from arbor import TreeClassifier, TreeRegressor
from arbor.cli import main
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


def headline(data):
    return dict(data["views"][str(data["sequence"]["place"])]["headline"])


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
    fit = {
        title: cells[-1]
        for title, *cells in data_of(tree, X, y, sample_weight=weights)["views"][str(tree.sequence.selected)]["tables"][
            0
        ][2]
    }
    false_alarms, hits, _ = metrics.roc_curve(y == "good", tree.predict_proba(X)[:, 1], sample_weight=weights)
    area = metrics.auc(false_alarms, hits)
    expected = {"AUC": area, "Gini coefficient": 2 * area - 1, "Kolmogorov-Smirnov": max(hits - false_alarms)}
    assert {title: float(fit[title]) for title in expected} == pytest.approx(expected, abs=5e-4)

    regression = TreeRegressor().fit(TRAIN[0], (TRAIN[1] == "bad") * 7.0).tree_
    shown = headline(data_of(regression, X, (y == "bad") * 7.0, sample_weight=weights))["Holdout R²"]
    r2 = metrics.r2_score((y == "bad") * 7.0, regression.predict(X), sample_weight=weights)
    assert float(shown) == pytest.approx(r2, abs=5e-4)


def test_without_other_rows_the_headline_is_cross_validated(data_of, tree):
    shown = headline(data_of(tree))["Cross-validation Brier score"]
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
    context = browser.new_context(offline=True, has_touch=True, viewport={"width": 1400, "height": 1000})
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


def copied(page, kind):
    page.click(f"#copy-{kind}")
    page.wait_for_selector("#text")
    text = page.input_value("#text")
    page.evaluate("byId('text').hidden = true")
    return text


def test_every_figure_follows_the_slider_and_the_subtree_can_be_taken_away(show, tree):
    page, subtree = show(tree, *TEST), tree.sequence.at(2)
    page.fill("#slider", "2")
    page.reload()
    sql, rules = copied(page, "sql"), copied(page, "rules")
    assert sql == subtree.to_sql("my_table")
    with duckdb.connect() as database:
        database.register("my_table", pd.DataFrame(TEST[0]))
        assert database.sql(sql).df()["node"].tolist() == subtree.apply(TEST[0]).tolist()
    assert all(f"[{rule.id}] {rule.text(exact=True)}:" in rules for rule in subtree.rules()) and "At node 2" in rules
    parts = ("#headline", "#gains", "#importance", "#tables")
    slid = [page.inner_html(part) for part in parts]
    page = show(subtree, *TEST)
    assert page.is_hidden("#tree-note") and [page.inner_html(part) for part in parts] == slid


def test_sixteen_classes(show):
    x = np.arange(800)
    page = show(TreeClassifier().fit({"x": x}, [f"c{k}" for k in x // 50]).tree_)
    assert page.locator("#tables section:has-text('Confusion') tbody tr").count() == 16
    assert all(f"c{k}\t" in page.inner_text("#node") for k in range(16))
    page.select_option("#class", label="c3")
    assert "share of c3" in page.inner_text("#gains") and "estimate of c3" in page.inner_text("#tables")


def test_print_has_every_leaf_and_repeats_the_headings(show, tree):
    pypdf = pytest.importorskip("pypdf")
    page = show(tree.full, *TEST)
    texts = [sheet.extract_text() for sheet in pypdf.PdfReader(io.BytesIO(page.pdf(format="A4"))).pages]
    assert sum("Rule" in text and "Estimate" in text for text in texts) > 1 and "Sign-off" in "".join(texts)
    page.evaluate("setPrinting(true)")
    assert page.locator("#printed .leaf").count() == page.locator("#leaves tbody tr").count() == tree.full.n_leaves


def test_on_a_phone_a_swipe_scrolls_a_pinch_zooms_and_a_tap_shows_the_node(show, tree):
    page = show(tree)
    page.set_viewport_size({"width": 390, "height": 700})
    page.reload()
    session = page.context.new_cdp_session(page)

    def touch(*moments):
        for i, points in enumerate([*moments, []]):
            kind = "touchEnd" if not points else "touchMove" if i else "touchStart"
            fingers = [{"x": x, "y": y, "id": id} for id, (x, y) in enumerate(points)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    page.tap('[data-node="0"]')
    assert page.locator("#node h2").bounding_box()["y"] < 600
    assert page.locator(".selected").bounding_box()["y"] < page.locator("#node").bounding_box()["y"]
    page.tap("#close")
    for part in ("#canvas", "#sequence svg"):
        page.locator(part).evaluate("part => part.scrollIntoView({block: 'center'})")
        if part == "#canvas":
            scale = page.evaluate("canvas.view.scale")
            touch(*[[(200 - d, 350), (200 + d, 350)] for d in (40, 50, 60, 80)])
            assert page.evaluate("canvas.view.scale") == pytest.approx(2 * scale)
        view, top = page.evaluate("[canvas.view, scrollY]")
        touch(*[[(200, y)] for y in range(400, 280, -20)])
        page.wait_for_timeout(400)
        assert page.evaluate("scrollY") > top and page.evaluate("canvas.view") == view
    assert page.is_hidden("#tree-note") and page.evaluate("document.documentElement.scrollWidth") == 390


def test_sorting_searching_filtering_and_zooming(show, tree):
    page = show(tree, {name: column[:3] for name, column in TEST[0].items()}, TEST[1][:3])
    for _ in range(2):
        page.click("#leaves th button:text('Holdout rate')")
        rates = page.locator("#leaves td:nth-child(7)").all_inner_texts()
        assert rates[0] and not rates[-1]
    page.fill("#filter", "job = Sales")
    expected = sum("job = Sales" in str(rule) for rule in tree.rules())
    assert 0 < page.locator("#leaves tbody tr").count() == expected < tree.n_leaves
    page.fill("#search", f"{tree.node(2).rows:,} rows")
    for _ in range(4):
        page.click("#zoom-in")
    assert page.get_attribute(".selected", "data-node") == "2"


def test_the_keys_are_explained_and_do_as_the_help_says(show, tree):
    page = show(tree)
    assert "Two fingers" in page.inner_text("#tree .caption:visible")
    with page.context.browser.new_context(offline=True) as desk:
        url, page = page.url, desk.new_page()
        page.goto(url)
        assert all(
            key in page.inner_text("#tree .caption:visible")
            for key in ("arrows", "Enter folds", "+ and \N{MINUS SIGN}")
        )
        for key, scale in (("+", np.greater), ("-", np.less)):
            before = page.evaluate("canvas.view.scale")
            page.press("#canvas", key)
            assert scale(page.evaluate("canvas.view.scale"), before)
        for key, id in (("ArrowRight", 1), ("ArrowDown", 2), ("ArrowUp", 1), ("ArrowLeft", 0)):
            page.press("#canvas", key)
            assert page.inner_text("#node h2").startswith(f"Node {id}")
        page.press("#canvas", "Enter")
        assert n_cards(page) == 1


def test_a_click_lists_the_levels_that_a_card_only_counts(show):
    levels = np.array([f"k{k}" for k in range(20)]).repeat(20)
    page = show(TreeClassifier().fit({"x": levels}, np.arange(400) < 200).tree_)
    card = page.locator('[data-node="1"]')
    assert "1 more" in " ".join(card.locator("text").all_text_contents())
    card.click()
    assert re.findall(r"k\d+", page.inner_text("#node ul")) == [f"k{k}" for k in range(10)]
    assert set(re.findall(r"k\d+", page.inner_text("#leaves table"))) == set(levels)


LINES_OF_NAME = """name => {
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), counts = [];
  for (let text; (text = texts.nextNode()); ) {
    const start = text.data.indexOf(name), range = new Range();
    if (start < 0) continue;
    range.setStart(text, start);
    range.setEnd(text, start + name.length);
    counts.push(new Set([...range.getClientRects()].map((box) => box.top)).size);
  }
  return counts.filter(Boolean);
}"""


@pytest.mark.parametrize("width", [390, 1400])
def test_names_do_not_break_in_mid_word(show, width):
    whole, joined = "Kraftfahrzeughaftpflichtsumme", "debt_to_income_ratio_at_the_application"
    a, b = np.random.default_rng(0).integers(0, 100, (2, 600))
    page = show(TreeClassifier(max_competitors=1).fit({whole: a, joined: b}, (a > 30) & (b > 60)).tree_)
    page.set_viewport_size({"width": width, "height": 900})
    page.click("#unfold")
    lines = page.locator("#canvas [data-node] text").all_text_contents()
    words = {word for line in lines for word in re.findall("[A-Za-z]+", line)}
    assert words - {"All", "rows", "y", "True", "observed"} == {whole, *joined.split("_")}
    page.click("#leaves tbody tr")
    for name in (whole, joined):
        counts = page.evaluate(LINES_OF_NAME, name)
        assert len(counts) >= 3 and set(counts) == {1}


def test_intervals_allow_for_the_weights_of_the_given_rows(show, tree):
    weights = np.where(np.arange(500) % 10, 1, 20)
    page, nodes = show(tree, *TEST, sample_weight=weights), tree.assess(*TEST, weights).nodes
    assert f"{nodes['low_good'][0]:.1%} to {nodes['high_good'][0]:.1%}" in page.inner_text("#node")


def test_a_rate_tree_with_actions_and_figures_of_a_column(show):
    (X, y), exposure = TRAIN, np.full(2000, 0.5)
    claims = (y == "bad") * 1.0
    tree = TreeRegressor(criterion="poisson").fit(X, claims, exposure=exposure).tree_.assign({0: "load", 1: "keep"})
    page = show(tree, X, claims, exposure=exposure, stats={"score": "sum"})
    figures = page.inner_text("#headline")
    assert f"claims\n{claims.sum():.0f}" in figures and "exposure\n1,000" in figures and "deviance explained" in figures
    assert f"{X['score'].sum():,}" in page.inner_text("#node") and "Lorenz" in page.inner_text("#gains")
    assert "keep" in page.inner_text("#leaves") and "R²" not in page.inner_text("body")
    assert all(text in page.inner_text("#sign-off") for text in (tree.record.fingerprint, "'poisson'", "tree.assign("))


def test_labels_profit_and_the_split_that_a_leaf_lacks(show):
    profits = {"good": {"lend": 1, "decline": 0}, "bad": {"lend": -3, "decline": 0}}
    tree = TreeClassifier(profits=profits, max_surrogates=1).fit(*TRAIN).tree_
    tree = tree.replace(inputs=[replace(described, label=f"<b>{described.name}!") for described in tree.inputs])
    page = show(tree, *TEST)
    earned = np.where(TEST[1] == "good", 1, -3)[tree.predict(TEST[0]) == "lend"].sum()
    assert f"\t{earned}\t" in page.inner_text("#tables section:has(h2:text('Cut-offs'))")
    page.click("#leaves tbody tr")
    assert all("<b>score!" in page.inner_text(part) for part in ("#node", "#importance", "#sign-off"))
    assert "to node" not in page.inner_text("#node")


def test_the_banner_names_no_option(data_of):
    notice = data_of(TreeClassifier(min_samples_leaf=1500).fit(*TRAIN).tree_)["notice"]
    assert "allow smaller leaves" in notice and "_" not in notice


def test_the_command_adds_up_a_column_over_the_rows_that_have_a_target(tree, tmp_path):
    model, rows, out = (str(tmp_path / name) for name in ("model.json", "rows.csv", "report.html"))
    tree.save(model)
    pd.DataFrame(TEST[0] | {tree.target.name: [None, *TEST[1][1:]], "balance": range(1, 501)}).to_csv(rows, index=False)
    assert main(["report", model, rows, "-o", out, "--stat", "balance=sum"]) == 0
    assert f'"balance_sum","","{sum(range(2, 501)):,}"' in (tmp_path / "report.html").read_text(encoding="utf-8")

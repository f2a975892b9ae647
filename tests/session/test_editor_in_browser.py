"""The front end in Chromium, through `arbor edit`. Each tree is compared with that of the same steps in Python."""

from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from editor_command import editing, wait_until
from shown_trees import HOSTILE, loans

import arbor
from arbor.base.parallel import stop_if_cancelled
from arbor.session.editor.controller import Controller
from arbor.session.editor.server import Server


class User:
    """Each act waits until the editor has nothing left to ask of Python."""

    def __init__(self, page, folder, stack):
        self.page, self.folder, self.stack = page, folder, stack

    def run(self, rows, *words, validation=None):
        rows.to_parquet(self.folder / "rows.parquet")
        if validation is not None:
            validation.to_parquet(self.folder / "validation.parquet")
            words += ("--validation", "validation.parquet")
        self.visit(self.stack.enter_context(editing("rows.parquet", "--no-browser", *words, cwd=self.folder)).url)

    def join(self, session):
        self.visit(self.stack.enter_context(Server(Controller(session), port=0, title="test")).url)

    def visit(self, url):
        self.page.goto(url)
        self.page.locator(".figures table").wait_for()

    def settle(self):
        self.page.locator(".editor:not([aria-busy=true])").wait_for()

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=role == "button").click()
        self.settle()

    def select(self, id):
        self.page.locator("[data-node]").filter(has=self.page.get_by_text(str(id), exact=True)).click()
        self.settle()

    def fill(self, label, text):
        field = self.page.get_by_label(label, exact=True)
        field.select_option(label=text) if field.evaluate("field => field.options") else field.fill(text)
        self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def tab_to(self, name):
        for _ in range(40):
            self.press("Tab")
            if self.page.get_by_label(name, exact=True).evaluate("one => one.matches(':focus')"):
                return
        pytest.fail(f"Tab does not reach {name}")

    def choose_by_keys(self, name):
        self.press("i", "Shift+Tab", *name, "Tab", "ArrowDown", "Enter")

    def drag(self, source, across):
        box = source.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self.page.mouse.move(x, y)
        self.page.mouse.down()
        self.page.mouse.move(x + across, y, steps=4)
        self.page.mouse.up()
        self.settle()

    def cut(self, number=1):
        return self.page.get_by_label(f"Value of cut {number}").input_value()

    def column(self, k):
        return self.page.locator(f".figures tbody td:nth-child({k + 1})").all_inner_texts()

    def tree(self):
        with self.page.expect_download() as download:
            self.page.keyboard.press("Control+s")
        return arbor.load(download.value.path())


@pytest.fixture
def user(browser, tmp_path):
    """Any error in the page fails the test."""
    faults = []
    with ExitStack() as stack, browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        page = context.new_page()
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        yield User(page, tmp_path, stack)
    assert faults == []


def loan_rows(seed, n_rows):
    X, y = loans(seed, n_rows)
    return pd.DataFrame(X | {"status": y})


def assert_same(tree, session):
    assert str(tree) == str(session.tree)
    assert [rule.text(exact=True) for rule in tree.rules()] == [rule.text(exact=True) for rule in session.tree.rules()]
    assert tree.nodes.values == pytest.approx(session.tree.nodes.values)


def test_a_tree_of_two_classes_by_mouse(user):
    rows, other = loan_rows(0, 2000), loan_rows(1, 700)
    session = arbor.Session(rows, "status")
    user.run(rows, "-t", "status", validation=other)

    user.click("score", "option")
    before = float(user.cut())
    user.drag(user.page.get_by_role("slider"), 90)
    cut = int(user.cut())
    assert cut > before
    for column, sample in ((1, rows), (3, other)):
        parts = sample[sample.score < cut], sample[sample.score >= cut]
        assert user.column(column) == [f"{len(part):,}" for part in parts]
        assert user.column(column + 1) == [f"{(part.status == 'good').mean():.1%}" for part in parts]
    assert user.tree().n_leaves == 1
    user.click("Split")
    low, high = session.split(0, "score", cuts=[cut])

    user.select(high)
    user.click("job", "option")
    user.click("Add a branch")
    assert "Branch 3 has no level yet" in user.page.locator(".designer .fault").inner_text()
    level = user.page.get_by_role("option", name="Office")
    user.drag(level, user.page.locator(".group").last.bounding_box()["x"] - level.bounding_box()["x"])
    user.visit(user.page.url)  # the node, the input and the draft outlive the page
    user.click("Split")
    jobs = session.split(high, "job", groups=[["Manager", "Self-employed"], ["Sales"], ["Office"]])
    user.click("Lock")
    session.lock(high)
    assert_same(user.tree(), session)

    user.select(jobs[2])
    user.click("Merge…")
    user.page.get_by_role("dialog").get_by_role("combobox").select_option(index=1)
    user.click("Merge")
    session.merge([jobs[2], jobs[1]])
    user.select(low)
    user.click("Grow…")
    user.fill("Depth to add", "2")
    user.click("Grow")
    session.train(low, max_new_depth=2)

    user.select(0)
    user.fill("Value of cut 1", "650")
    user.click("Replace the split")
    session.edit(0, "score", cuts=[650], missing=session.tree.node(0).rule.missing)
    assert_same(user.tree(), session)
    user.click("Prune")
    session.prune(0)
    user.click("Prune")
    assert "is locked" in user.page.locator(".message.fault").inner_text()
    assert_same(user.tree(), session)

    user.click("Take away…")
    user.page.get_by_role("dialog").get_by_role("combobox").first.select_option(label="Python script")
    user.settle()
    exec(user.page.locator("pre").inner_text(), scope := {})
    assert_same(scope["session"].tree, session)


def test_rates_with_dates_and_special_codes_by_keyboard_alone(user):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"start": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 1000, 3000), unit="D")})
    rows["bonus"] = np.where(rng.random(3000) < 0.2, rng.choice([-9, np.nan], 3000), rng.integers(0, 90, 3000))
    rows["region"], years = rng.choice(["east", "north", "west"], 3000), rng.uniform(0.5, 2, 3000)
    risk = (1 + 9 * (rows.start > "2021-06")) * (1 + (rows.bonus > 40)) * (1 + 0.3 * (rows.region == "west"))
    rows["claims"] = rng.poisson(years * risk)
    session = arbor.Session(rows, "claims", exposure=years, special_codes={"bonus": [-9]})
    user.run(rows.assign(years=years), "-t", "claims", "--exposure", "years", "--special-codes", "bonus=-9")

    user.press("i", "Enter")
    before = user.cut()
    user.press("ArrowRight", "Shift+ArrowRight")
    day = user.cut()
    assert day > before
    user.press("Enter")
    early, late = session.split(0, "start", cuts=[np.datetime64(day)])

    user.press("t", "ArrowRight")
    user.choose_by_keys("bonus")
    user.press("+")
    cuts = [float(user.cut(number)) for number in (1, 2)]
    user.tab_to("Missing")
    user.press("o")
    user.tab_to("Code -9")
    user.press("Home", "ArrowDown", "Tab", "Tab", "Enter")
    session.split(early, "bonus", cuts=cuts, missing="only", special={-9: 0})

    user.press("t", "ArrowDown")
    user.choose_by_keys("region")
    user.press("+", "Enter")
    session.split(late, "region", groups=[["east"], ["west"], ["north"]])
    assert_same(user.tree(), session)

    user.press("p", "Control+z", "Control+z", "Control+Shift+z")
    assert_same(user.tree(), session)
    user.press("?")
    assert "Undo, redo" in user.page.get_by_role("dialog").inner_text()
    user.press("Escape", "o", "2", "Enter")
    session.optimize(late, max_leaf_nodes=6)
    assert_same(user.tree(), session)


def test_many_classes_with_ordinal_levels_and_thousands_of_nominal_ones(user):
    rng, grades = np.random.default_rng(0), ["low", "fair", "good", "top"]
    rows = pd.DataFrame({"grade": pd.Categorical(rng.choice(grades, 9000), grades, ordered=True)})
    rows["postcode"] = [f"{'NS'[k % 2]}{k}" for k in rng.integers(0, 3000, 9000)]
    rows["kind"] = np.array(list("abcdefghijkl"))[rows.grade.cat.codes * 2 + rng.integers(0, 6, 9000)]
    session = arbor.Session(rows, "kind")
    user.run(rows, "-t", "kind")

    user.page.locator(".classes select").select_option(label="c")
    user.settle()
    user.click("grade", "option")
    user.fill("Value of cut 1", "fair")
    user.drag(user.page.get_by_role("slider"), 290)
    assert user.cut() == "top"
    assert user.column(2)[0] == f"{(rows.kind[rows.grade < 'top'] == 'c').mean():.1%}"
    user.click("Split")
    low, _ = session.split(0, "grade", cuts=["top"])

    user.select(low)
    user.click("postcode", "option")
    assert user.page.locator(".group li").count() < 200
    for branch, letter in enumerate("ns"):
        user.fill("Find levels", letter)
        user.page.locator(".group").nth(branch).get_by_role("button", name="here").click()
    user.click("Split")
    present = set(rows.postcode[rows.grade < "top"])
    session.split(low, "postcode", groups=[[level for level in present if level[0] == letter] for letter in "NS"])
    assert_same(user.tree(), session)


def test_hostile_names_stay_text(user):
    name = "<img src=x onerror=alert(1)>"
    classes = pd.Series(["<i>a", "<img src=y>", "&amp;"] * 40, name="<u>target")
    session = arbor.Session({name: HOSTILE * 10}, classes, criterion="gini", max_branches=3, min_samples_leaf=1)
    user.join(session)
    user.click("Split")
    assert session.tree.n_leaves == 3
    assert user.page.locator(".title h2").inner_text() == name
    assert "'<img src=x>'" in user.page.locator(".group .name").all_inner_texts()
    user.select(1)
    user.click("Merge…")
    assert name in user.page.get_by_role("dialog").inner_text()
    assert user.page.locator(".editor :is(img, script, u, i:not(:empty))").count() == 0


def test_a_large_regression_tree_is_drawn_in_part_and_follows_python(user):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(16_000, 2))
    session = arbor.Session(X, X.sum(axis=1), criterion="squared_error").train(min_samples_leaf=1)
    assert session.tree.n_leaves == 16_000
    user.join(session)
    user.page.locator(".canvas").focus()
    user.press(*["ArrowRight"] * 9)
    node = session.tree.node(0)
    for _ in range(9):
        node = node.children[0]
    assert f"{node.rows} rows" in user.page.locator(".selected").text_content()
    assert user.page.locator("[data-node]").count() < 100
    session.prune(node.parent.parent.id)
    user.page.get_by_role("heading", name=f"Node {node.parent.parent.id}").wait_for()


def test_a_long_step_can_be_cancelled(user, monkeypatch):
    session = arbor.Session(loan_rows(0, 500), "status")
    monkeypatch.setattr(session, "optimize", lambda *_, **__: wait_until(stop_if_cancelled))
    user.join(session)
    user.press("o")
    user.page.keyboard.press("Enter")
    user.page.get_by_text("Optimising…").wait_for()
    user.click("Cancel")
    assert "Cancelled" in user.page.locator(".message").inner_text()
    assert not session.can_undo
    user.click("Split")
    assert session.tree.n_leaves == 2


def test_an_open_page_hands_over_the_steps_when_the_command_dies(browser, tmp_path):
    loan_rows(0, 500).to_csv(tmp_path / "rows.csv", index=False)
    with editing("rows.csv", "--target", "status", "--no-browser", cwd=tmp_path) as command, browser.new_page() as page:
        user = User(page, tmp_path, None)
        user.visit(command.url)
        user.click("Split")
        tree = user.tree()
        command.kill()
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the script of your steps").click()
        exec(download.value.path().read_text("utf-8"), names := {})
    assert names["session"].tree == tree and tree.n_leaves == 2


def test_the_key_gives_way_to_the_state_of_a_split_at_a_notebooks_width(user):
    session = arbor.Session(loan_rows(0, 500), "status")
    session.split(0, "score")
    user.join(session)
    state = user.page.get_by_text("The present split")
    for width in range(780, 1000, 40):
        user.page.set_viewport_size({"width": width, "height": 720})
        assert state.evaluate("""state => {
          const text = new Range();
          text.selectNodeContents(state);
          return text.getBoundingClientRect().width <= state.getBoundingClientRect().width;
        }""")

"""The editor in Chromium: from the command, and inside a JupyterLab that the test starts."""

import json
import os
import queue
import secrets
import subprocess
import sys
import webbrowser

import pandas as pd
import pytest
from editor_command import PATIENCE, editing, wait_until
from places import EXAMPLES
from system_programs import require_module, require_program

import arbor
from arbor.cli.browser import opening
from arbor.modelfile.write import to_json

PENGUINS = EXAMPLES / "penguins.csv"


@pytest.fixture(scope="module")
def context():
    chromium = require_program("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
        context = browser.new_context(viewport={"width": 1500, "height": 1150})
        context.set_default_timeout(PATIENCE * 1000)
        yield context


def grow(editor):
    editor.get_by_role("button", name="Grow…").click()
    editor.get_by_role("button", name="Grow", exact=True).click()


def shows_leaves(editor, n):
    editor.locator(".headline div").filter(has_text="Leaves").get_by_text(str(n), exact=True).wait_for()


def test_tabs_follow_each_other_and_outlive_a_reload(context, tmp_path, monkeypatch):
    faults, launched = [], queue.SimpleQueue()
    monkeypatch.setattr(webbrowser, "open", launched.put)
    with editing(str(PENGUINS), "-t", "species", "--no-browser", "-o", "out.json", cwd=tmp_path) as process:
        one, other = context.new_page(), context.new_page()
        one.on("pageerror", lambda error: faults.append(error))
        one.on("console", lambda message: faults.append(message.text))
        one.on("request", lambda request: request.url.startswith(process.url) or faults.append(request.url))
        one.goto(process.url)
        with opening(process.url.replace("127.0.0.1", "localhost")):
            other.goto(launched.get(timeout=PATIENCE), wait_until="commit")
            shows_leaves(other, 1)
        grow(one)
        shows_leaves(other, 2)
        one.reload()
        shows_leaves(one, 2)
        assert not faults
        wait_until((tmp_path / "out.json").exists)
        (tmp_path / "out.json").write_text("theirs")
        one.get_by_role("button", name="Undo").click()
        other.get_by_role("alert").get_by_text("not saved to out.json").wait_for()
    one.get_by_role("alert").get_by_text("lost its connection").wait_for()
    one.close(), other.close()


CELLS = [
    f"""import pandas as pd, arbor
session = arbor.Session(pd.read_csv({str(PENGUINS)!r}), "species")
session.editor(height=760)""",
    """session.tree.save("clicked.json")
session.split(session.leaves[0], "body_mass_g", cuts=[3500, 4000])""",
    """import time
def for_ever(*args, **options):
    while True:
        arbor.base.parallel.stop_if_cancelled()
        time.sleep(0.01)
session.optimize = for_ever
session.tree.save("both.json")""",
    """session.tree.save("undone.json")""",
]


@pytest.fixture
def notebook(context, tmp_path):
    """The page of a notebook that holds CELLS. Its server reads and keeps settings in the test's folder alone."""
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [cell | {"source": source, "id": str(i)} for i, source in enumerate(CELLS)]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    (tmp_path / "a.ipynb").write_text(
        json.dumps({"nbformat": 4, "nbformat_minor": 5, "metadata": kernel, "cells": cells})
    )
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    token = secrets.token_hex()
    env = os.environ | {name: str(tmp_path / name) for name in folders} | {"JUPYTER_TOKEN": token}
    command = [
        sys.executable, "-m", require_module("jupyterlab"), "--no-browser", "--allow-root", "--ip=127.0.0.1",
        "--port=0", "--expose-app-in-browser", "--LabApp.news_url=", "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]  # fmt: skip
    with subprocess.Popen(command, cwd=tmp_path, env=env) as server, context.new_page() as page:
        try:
            record = tmp_path / "JUPYTER_RUNTIME_DIR" / f"jpserver-{server.pid}.json"
            wait_until(lambda: record.exists() and record.read_text().endswith("}"))
            page.goto(f"http://127.0.0.1:{json.loads(record.read_text())['port']}/doc/tree/a.ipynb?token={token}")
            page.wait_for_function(
                "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
            )
            yield page
        finally:
            server.terminate()


def run_cell(page, position):
    """Without moving the focus or the view, and to its end."""
    status = page.evaluate(
        """async (code) => {
          const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
          return (await kernel.requestExecute({ code }).done).content;
        }""",
        CELLS[position],
    )
    assert status["status"] == "ok", status


@pytest.mark.posix("a server that ends its kernels on SIGTERM")
def test_the_widget_and_python_stay_in_step(notebook, tmp_path):
    twin, editor = arbor.Session(pd.read_csv(PENGUINS), "species"), notebook.locator(".arbor-editor")
    notebook.locator(".jp-Cell .cm-content").first.click()
    notebook.keyboard.press("Control+Enter")
    grow(editor)
    shows_leaves(editor, 2)
    run_cell(notebook, 1)
    assert (tmp_path / "clicked.json").read_bytes() == to_json(twin.train([0], max_new_depth=1).tree)
    shows_leaves(editor, 4)
    run_cell(notebook, 2)
    twin.split(twin.leaves[0], "body_mass_g", cuts=[3500, 4000])
    assert (tmp_path / "both.json").read_bytes() == to_json(twin.tree)
    assert editor.bounding_box()["height"] == 760
    notebook.screenshot(path=tmp_path / "notebook.png")

    editor.get_by_role("button", name="Optimise…").click()
    editor.get_by_role("button", name="Optimise", exact=True).click()
    editor.locator(".busy").filter(has_text="Optimising").get_by_role("button", name="Cancel").click()
    editor.get_by_text("Cancelled. Nothing was changed.").wait_for()

    editor.get_by_role("application").press("Control+z")  # which is JupyterLab's key too
    shows_leaves(editor, 2)
    run_cell(notebook, 3)
    assert (tmp_path / "undone.json").read_bytes() == to_json(twin.undo().tree)

    notebook.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    editor.get_by_role("alert").get_by_text("lost its connection").wait_for()

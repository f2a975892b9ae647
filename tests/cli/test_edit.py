"""arbor edit. Most tests run it in this process, with steps taken in Python in place of the server."""

import os
import signal
import socket
import sys
from pathlib import Path

import pytest
from editor_command import PATIENCE, ask, editing, wait_until

import arbor
from arbor.modelfile.write import to_json
from arbor.session.editor import server

ODD_NAME = "lo'a\"ns \\ {x}; #.csv" if os.name == "posix" else "lo'ans {x}; #.csv"


@pytest.fixture
def edit(cli, monkeypatch):
    """Run the command, take `steps(session)` once it serves, and press Ctrl-C. Gives the outcome and the session."""

    def edit(line, steps=lambda session: None, *more, status=0):
        sessions = []

        def serve(self):
            sessions.append(self._controller.session)
            steps(sessions[0])
            raise KeyboardInterrupt

        monkeypatch.setattr(server.Server, "url", property(serve))
        return cli("edit --no-browser " + line, *more, status=status), *sessions

    return edit


def repeated(script, monkeypatch):
    """The tree that a script makes, when run in another folder."""
    with monkeypatch.context() as patch:
        patch.chdir("..")
        exec(script, names := {})
    return names["session"].tree


def nodes(tree):
    return list(map(repr, tree.node_table("pyarrow").to_pylist()))  # so that NaN equals NaN


@pytest.mark.parametrize(
    "flags",
    [
        "-t bad --ignore loss --weight w --event no --class-weight yes=2 --max-depth 3",
        "-t loss --inputs income,region --missing-policy income=distribute --max-depth 2 --monotonic-cst income=-1",
        "-t w --type w=ordinal --ignore loss --type region=ordinal:south,east,north --max-depth 2",
        "-t loss --exposure w --missing north --special-codes income=51.89 --max-depth 2",
    ],
)
def test_it_reads_and_grows_as_fit_does(cli, edit, monkeypatch, flags):
    flags += " --min-samples-leaf 10"
    cli(f"fit loans.csv {flags} --subtree largest --shrinkage 0 -o fitted.json")
    _, session = edit(f"loans.csv {flags} -o edited.json", lambda session: session.train())
    fitted, edited = arbor.load("fitted.json"), arbor.load("edited.json")
    assert nodes(edited) == nodes(fitted)
    assert (edited.source, edited.target, edited.inputs) == (fitted.source, fitted.target, fitted.inputs)
    assert session.tree.source == fitted.source  # which is what a download holds
    assert cli("predict edited.json loans.csv").out == cli("predict fitted.json loans.csv").out
    assert to_json(repeated(session.script(), monkeypatch)) == to_json(session.tree)
    _, again = edit(f"loans.csv {flags} -o edited.json")
    assert nodes(again.tree) == nodes(edited)


def test_the_same_command_goes_on_and_its_script_outlives_the_file(edit, loans, monkeypatch):
    loans[:200].to_csv(ODD_NAME, index=False, sep=";", decimal=",")
    loans[200:].to_csv("later.csv", index=False, sep=";", decimal=",")
    line = "-t bad --ignore loss --decimal , --validation later.csv --measure misclassification -o out.json"

    def begin(session):
        assert not session.can_undo and session.tree.validation is not None
        session.split(0, "income", cuts=[45], lock=True)

    _, first = edit(line, begin, ODD_NAME)
    outcome, second = edit(line, lambda session: session.train().subtree("best"), ODD_NAME)
    assert "going on from out.json" in outcome.err and second.locked == {0}
    assert nodes(arbor.load("out.json")) == nodes(second.tree) == nodes(first.train().subtree("best").tree)
    assert second.tree.sequence.measure.name == "misclassification"
    assert to_json(repeated(second.script(), monkeypatch)) == to_json(second.tree)


def test_a_model_brings_its_way_of_reading_and_stays_as_it_is(cli, edit, monkeypatch):
    cli("fit loans.csv -t bad --ignore loss --weight w --missing north --max-depth 1 -o start.json")
    before = Path("start.json").read_bytes()
    _, session = edit("loans.csv -t BAD --model start.json -o out.json", lambda session: session.train(max_depth=3))
    start, out = arbor.load("start.json"), arbor.load("out.json")
    assert Path("start.json").read_bytes() == before and out.source == start.source
    assert out.depth == 3 and out.nodes.summaries[0].tolist() == start.nodes.summaries[0].tolist()
    assert to_json(repeated(session.script(), monkeypatch)) == to_json(session.tree)


def test_without_an_output_it_warns_writes_nothing_and_prints_the_script(edit, monkeypatch):
    outcome, session = edit("loans.csv -t bad -q", lambda session: session.split(0, "region"))
    assert "no file keeps this work" in outcome.err and sorted(os.listdir()) == ["loans.csv", "model.json"]
    assert nodes(repeated(outcome.out, monkeypatch)) == nodes(session.tree)


def test_work_that_cannot_be_saved_is_printed(edit, monkeypatch):
    def steps(session):
        Path("out.json").write_text("theirs")
        session.split(0)

    outcome, session = edit("loans.csv -t bad -o out.json", steps, status=1)
    assert "not saved to out.json" in outcome.err and Path("out.json").read_text() == "theirs"
    assert nodes(repeated(outcome.out, monkeypatch)) == nodes(session.tree)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-t bad -o loans.csv", "is an input"),
        ("-t bad --model model.json -o model.json", "is an input"),
        ("-t bad -o out.csv", "another kind of file"),
        ("-t bad -o model.json", "another target or other inputs"),
        ("-t bad -o notes.json", "notes.json"),
        ("-t loss --model model.json", "predicts 'bad', not 'loss'"),
        ("-t bad --model model.json --ignore income", "--ignore does not go with --model"),
        ("-t bad --max-depth -1", "--max-depth"),
    ],
)
def test_refusals_leave_every_file_as_it_was(edit, flags, message):
    Path("notes.json").write_text("{}")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    (outcome,) = edit("loans.csv " + flags, status=1)
    assert message in outcome.err and {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ("-t bad", "--special-codes income=51.89"),
        ("-t bad", "--type region=ordinal"),
        ("-t w --type w=ordinal", "--target-order descending"),
    ],
)
def test_going_on_refuses_to_read_a_column_in_another_way(edit, first, then):
    line = f"loans.csv {first} --inputs income,region -o out.json"
    edit(line, lambda session: session.split(0, "income", cuts=[50]))
    assert "another type, order or special codes" in edit(f"{line} {then}", status=1)[0].err
    assert edit(line)[1].tree.n_leaves == 2


def test_a_port_must_be_one_and_free(cli):
    assert "expected a port" in cli("edit loans.csv -t bad --port 70000", status=2).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "give another --port" in cli(f"edit loans.csv -t bad --port {taken.getsockname()[1]}", status=1).err


def test_without_the_extra_it_says_how_to_get_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "aiohttp", None)
    assert ".[editor]" in cli("edit loans.csv -t bad", status=1).err


def grow_a_level(url):
    version = ask(url, do="view")["view"]["version"]
    assert "error" not in ask(url, do="grow", node=0, levels="1", rows="", version=version)


@pytest.mark.posix("signals")
def test_work_outlives_every_kind_of_stop(cli, loans):
    twin = arbor.Session(loans[["income", "region", "bad"]], "bad", min_samples_leaf=5)
    words = "loans.csv -t bad --inputs income,region --min-samples-leaf 5 -o out.json --no-browser".split()  # noqa: SIM905
    for stop in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT):
        with editing(*words) as process:
            grow_a_level(process.url)
            if stop == signal.SIGKILL:
                wait_until(Path("out.json").exists)
            process.send_signal(stop)
            assert process.wait(PATIENCE) == (-stop if stop == signal.SIGKILL else 0)
            assert process.url.split("/")[3] not in process.stderr.read() + process.stdout.read()
        assert nodes(arbor.load("out.json")) == nodes(twin.train(max_new_depth=1).tree)
    assert sorted(os.listdir()) == ["loans.csv", "model.json", "out.json"]


@pytest.mark.posix("a shell script for a browser")
def test_the_browser_is_given_a_private_file_in_place_of_the_token(cli):
    Path("browser").write_text('#!/bin/sh\nprintf %s "$*" > draft; mv draft arguments\n')
    Path("browser").chmod(0o755)
    with editing("loans.csv", "-t", "bad", "-q", env=os.environ | {"BROWSER": os.path.abspath("browser")}) as process:
        wait_until(Path("arguments").exists)
        page = Path(Path("arguments").read_text().removeprefix("file://"))
        assert process.url.split("/")[3] not in str(page) and process.url in page.read_text()
        assert page.parent.stat().st_mode & 0o077 == 0
        ask(process.url, do="view")
        wait_until(lambda: not page.parent.exists())

"""Marks for tests that some platforms cannot run. Each takes what the test needs, as the reason for the skip."""

import os
import signal

import pytest
from system_programs import require_program

UNMET = {
    "posix": "on Windows" if os.name != "posix" else None,
    "native": "under emulation" if os.environ.get("ARBOR_EMULATED") == "1" else None,
}


def pytest_configure(config):
    config.addinivalue_line("markers", "posix(need): skipped on Windows")
    config.addinivalue_line("markers", "native(need): skipped under QEMU and Wine")


def pytest_collection_modifyitems(items):
    for item in items:
        for mark in item.iter_markers():
            if where := UNMET.get(mark.name):
                item.add_marker(pytest.mark.skip(reason=f"skipped {where}: needs {mark.args[0]}"))


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_is_heard():
    """A shell's background job ignores SIGINT, and so would the programs that the tests start."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="module")
def browser():
    chromium = require_program("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])

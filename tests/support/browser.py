"""A real Chromium, which talks to nothing but the pages that it is shown."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.tools import program

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def running_browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET)

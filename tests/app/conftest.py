import os
import re
import shutil
import subprocess
import sys

import pytest

MAX_UPLOAD_MB = 1


def unavailable(reason):
    (pytest.fail if os.environ.get("OMISTAT_REQUIRE_BROWSER") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def scratch(tmp_path_factory):
    """Where the server keeps its visitors' files."""
    return tmp_path_factory.mktemp("visitors")


@pytest.fixture(scope="session")
def address(scratch):
    """The address of `omistat app`, on a free port."""
    options = ["--port", "0", "--no-browser", "--max-upload", str(MAX_UPLOAD_MB)]
    with subprocess.Popen(
        [sys.executable, "-m", "omistat.cli", "app", *options],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(scratch)},
    ) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        unavailable("needs Chromium: apt-get install chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=180_000)  # a first run compiles its kernels
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens an address as a new visitor; nothing may be loaded from elsewhere or pop up."""
    contexts, surprises = [], []

    def visit(address):
        def allow_only_own(route):
            if route.request.url.startswith(address):
                return route.continue_()
            surprises.append(route.request.url)
            return route.abort()

        contexts.append(browser.new_context(viewport={"width": 1400, "height": 1000}))
        page = contexts[-1].new_page()
        page.set_default_timeout(90_000)
        page.route("**/*", allow_only_own)
        page.on("dialog", lambda dialog: (surprises.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: surprises.append(str(error)))
        page.on("console", lambda m: "Security Policy" in m.text and surprises.append(m.text))
        page.goto(address)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert surprises == []

"""A headless Chromium with no network. A page that logs an error or asks for anything fails."""

import shutil

import pytest

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if not (program := next(found, None)):
        pytest.skip("needs chromium on PATH")
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def tab(browser):
    """One for all the tests of a module, since a new one costs more than most tests."""
    return browser.new_page(offline=True)


@pytest.fixture
def visit(tab):
    opened, seen = [], []
    listeners = {
        "request": lambda request: seen.append(request.url),
        "console": lambda message: seen.append(message.text),
        "pageerror": lambda error: seen.append(str(error)),
        "dialog": lambda alert: (seen.append(alert.message), alert.dismiss()),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def visit(file, width=1280, **media):
        tab.set_viewport_size({"width": width, "height": 900})
        tab.emulate_media(**{"media": "screen", "color_scheme": "light", **media})
        opened.append(file.as_uri())
        tab.goto(opened[-1])
        return tab

    yield visit
    tab.goto("about:blank")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert [each for each in seen if not each.startswith("blob:")] == opened

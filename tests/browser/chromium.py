import os
import shutil
from pathlib import Path

import matplotlib
import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.installation import PASSWORD

# The headless shell is the same engine, and opens a page in half the time.
NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")


def launch(playwright, **options):
    path = os.environ.get("MEMEVAL_TEST_CHROMIUM") or next(
        filter(None, map(shutil.which, NAMES)), None
    )
    if not path:
        pytest.skip("Chromium is not installed; put it on PATH or set MEMEVAL_TEST_CHROMIUM")
    return playwright.chromium.launch(
        executable_path=path, args=["--disable-gpu", "--disable-quic"], **options
    )


def watch(context, origin, problems):
    """Collect script errors, breaches of the content security policy and foreign requests."""
    context.on("weberror", lambda error: problems.append(str(error.error)))
    context.on(
        "console",
        lambda message: "Content Security Policy" in message.text and problems.append(message.text),
    )
    context.on(
        "request",
        lambda request: (
            request.url.startswith((origin, "data:", "blob:")) or problems.append(request.url)
        ),
    )


def sign_in(page, name, password=PASSWORD):
    page.goto("/accounts/login/")
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Sign out").wait_for()


def serious_violations(page, *, only=None):
    # Preloading style sheets would make axe itself breach the content security policy.
    options = {"resultTypes": ["violations"], "preload": False}
    options |= {"runOnly": [only]} if only else {}
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    # The whole result, with all that passed, is slow to bring over from the browser.
    found = page.evaluate("async (options) => (await axe.run(options)).violations", options)
    return [
        (page.url, violation["id"], [node["html"][:160] for node in violation["nodes"][:3]])
        for violation in found
        if violation["impact"] in ("serious", "critical")
    ]


def type_keys(page, keys):
    for key in keys.split():
        page.keyboard.press(key)

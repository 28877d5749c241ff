import os

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.chromium import FONTS, launch, watch

# Pages are laid out in the same font on every machine. It is a wide one, which is the hard case.
FONT_CONFIG = """<fontconfig>
  <dir>{fonts}</dir>
  <cachedir>{cache}</cachedir>
  <match><edit name="family" mode="append_last"><string>DejaVu Sans</string></edit></match>
</fontconfig>"""


@pytest.fixture(scope="package")
def chromium(tmp_path_factory):
    config = tmp_path_factory.mktemp("fonts") / "fonts.conf"
    config.write_text(FONT_CONFIG.format(fonts=FONTS, cache=config.parent))
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = launch(playwright, env=os.environ | {"FONTCONFIG_FILE": str(config)})
        yield browser
        browser.close()


@pytest.fixture
def new_page(chromium):
    """Opens pages in fresh profiles, and fails the test on a script error or a foreign request."""
    contexts, problems = [], []

    def open_page(base_url, **options):
        options.setdefault("viewport", {"width": 1440, "height": 900})
        contexts.append(chromium.new_context(base_url=base_url, **options))
        watch(contexts[-1], base_url, problems)
        return contexts[-1].new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture
def page_of(live_server, transactional_db, new_page, client_of):
    """A page on the live server, signed in as a member."""

    def open_page(access, **options):
        page = new_page(live_server.url, **options)
        cookies = client_of(access).cookies.values()
        page.context.add_cookies(
            [{"name": each.key, "value": each.value, "url": live_server.url} for each in cookies]
        )
        return page

    return open_page

"""Retakes the manual's screenshots, on the demo."""

from playwright.sync_api import sync_playwright

from benchmarks.workload import scratch_installation
from tests.browser.chromium import launch, sign_in, type_keys
from tests.real_data import ROOT
from tests.site.visitor import printed_passwords

SHOTS = [
    ("labelling", "annotator", "/studies/demo/label/", "l l 2 3"),
    ("discussion", "adjudicator", "/studies/demo/inbox/", "Enter"),
    ("findings", "researcher", "/admin/diagnostics/findings/demo/", ""),
    ("audit", "researcher", "/admin/diagnostics/sycophancyaudit/probes/", ""),
]


def main() -> None:
    with scratch_installation() as installation, sync_playwright() as playwright:
        demo = installation.serve("demo", "--port", 0, "--no-browser")
        passwords, browser = printed_passwords(demo), launch(playwright)
        for name, role, path, keys in SHOTS:
            page = browser.new_page(base_url=demo.url, viewport={"width": 1440, "height": 900})
            sign_in(page, role, passwords[role])
            page.goto(path)
            type_keys(page, keys)
            page.wait_for_timeout(1500)
            page.screenshot(path=ROOT / "docs" / "images" / f"{name}.png", caret="initial")


if __name__ == "__main__":
    main()

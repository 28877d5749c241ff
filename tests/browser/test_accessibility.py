import pytest

from annotations.models import Study
from diagnostics.core.report.sections.topics import Topic
from tests.browser.chromium import FONTS, serious_violations, type_keys
from tests.builders import add_cases, label, member, record
from tests.routes import AUDIENCES, plant_site

FINDINGS = "/admin/diagnostics/findings/planted/"
VISITORS = ("anonymous", "annotator", "adjudicator", "administrator")
# It takes the name of the site's first choice, and is taller than Noto Sans.
USE_A_TALL_FONT = """async () => {
    const metrics = {ascentOverride: "130%", descentOverride: "50%"};
    const font = new FontFace("Inter", "url(/font)", metrics);
    document.fonts.add(await font.load());
}"""


def in_light_and_dark(page):
    violations = serious_violations(page)
    page.emulate_media(color_scheme="dark")
    violations += serious_violations(page, only="color-contrast")
    page.emulate_media(color_scheme="light")
    return violations


def test_no_page_has_a_serious_violation(page_of, new_page, live_server):
    site = plant_site()
    label(member(Study.objects.get(slug="planted"), "planted-rival"), site.cases[2], "3.1")
    pages = {name: page_of(site.people[name]) for name in VISITORS[1:]}
    pages["anonymous"] = new_page(live_server.url)
    violations, checked = [], set()
    for name, url in site.urls():
        # The admin has one and the same history page for every model.
        name_of_page = "history" if name.endswith("_history") else name
        if url.startswith("/api/v1/") or name_of_page in checked:
            continue
        page = next(pages[each] for each in VISITORS if each in AUDIENCES[name])
        probe = page.request.get(url, max_redirects=0)
        is_page = probe.ok and probe.text().lstrip().lower().startswith("<!doctype")
        if is_page and "attachment" not in probe.headers.get("content-disposition", ""):
            page.goto(url)
            violations += in_light_and_dark(page)
            checked.add(name_of_page)

    for page, url, keys in (
        (pages["annotator"], "/studies/planted/label/", "e 2 3 l l"),
        (pages["annotator"], "/studies/planted/label/", "?"),
        (pages["annotator"], "/studies/planted/label/", "g"),
        (pages["adjudicator"], "/studies/planted/inbox/", "j"),
        (pages["adjudicator"], site.cases[1].get_absolute_url(), "u"),
        (pages["administrator"], "/studies/planted/", ""),
        *((pages["administrator"], f"{FINDINGS}{topic}/", "") for topic in Topic),
    ):
        page.goto(url)
        type_keys(page, keys)
        page.wait_for_function("() => !document.querySelector('.htmx-request')")
        violations += in_light_and_dark(page)
    assert violations == []
    assert {"login", "label", "case", "practice-case", "admin:findings"} <= checked


@pytest.mark.parametrize(("lines", "scrolls"), [(1, False), (12, True)])
def test_only_a_long_question_scrolls_and_the_keyboard_reaches_it(
    page_of, study, ann, lines, scrolls
):
    add_cases(study, [record(question="\n".join(["Which dog?"] * lines))])
    page = page_of(ann)
    page.route("**/font", lambda route: route.fulfill(path=FONTS / "DejaVuSans.ttf"))
    page.goto("/studies/pets/label/")
    page.evaluate(USE_A_TALL_FONT)
    assert page.locator("h1").evaluate("(box) => box.scrollHeight > box.clientHeight") is scrolls
    assert serious_violations(page, only="scrollable-region-focusable") == []

import pytest

from annotations.models import Study
from tests.browser.chromium import serious_violations, type_keys
from tests.builders import label, member
from tests.routes import AUDIENCES, plant_site

VISITORS = ("anonymous", "annotator", "adjudicator", "administrator")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_no_page_has_a_serious_violation(page_of, new_page, live_server, scheme):
    site = plant_site()
    label(member(Study.objects.get(slug="planted"), "planted-rival"), site.cases[2], "3.1")
    pages = {name: page_of(site.people[name], color_scheme=scheme) for name in VISITORS[1:]}
    pages["anonymous"] = new_page(live_server.url, color_scheme=scheme)
    violations, checked = [], set()
    for name, url in site.urls():
        # Colours are shared, so dark needs only the pages that bring styles of their own.
        stock = name.startswith(("admin:annotations_", "admin:au", "admin:axes", "admin:pass"))
        if url.startswith("/api/v1/") or name.endswith("_history") or (stock and scheme == "dark"):
            continue
        page = next(pages[each] for each in VISITORS if each in AUDIENCES[name])
        probe = page.request.get(url, max_redirects=0)
        is_page = probe.ok and probe.text().lstrip().lower().startswith("<!doctype")
        if is_page and "attachment" not in probe.headers.get("content-disposition", ""):
            page.goto(url)
            violations += serious_violations(page)
            checked.add(name)

    for page, url, keys in (
        (pages["annotator"], "/studies/planted/label/", "e 2 3 l l"),
        (pages["annotator"], "/studies/planted/label/", "?"),
        (pages["annotator"], "/studies/planted/label/", "g"),
        (pages["adjudicator"], "/studies/planted/inbox/", "j"),
        (pages["adjudicator"], site.cases[1].get_absolute_url(), "u"),
        (pages["administrator"], "/studies/planted/", ""),
    ):
        page.goto(url)
        type_keys(page, keys)
        page.wait_for_function("() => !document.querySelector('.htmx-request')")
        violations += serious_violations(page)
    assert violations == []
    assert {"login", "label", "case", "practice-case", "admin:findings"} <= checked

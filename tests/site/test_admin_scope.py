"""The routes that Django's admin adds by itself tell nothing of another study."""

import re

import pytest
from django.apps import apps
from django.contrib import admin
from django.contrib.contenttypes.models import ContentType
from django.urls import reverse

from diagnostics.models import Judge
from tests.routes import CONTENTS, plant_site

pytestmark = pytest.mark.django_db

MISSING = 987654


def short_address(model, pk):
    kind = ContentType.objects.get_for_model(model, for_concrete_model=False)
    return reverse("admin:view_on_site", args=[kind.pk, pk])


def test_a_short_address_leads_only_into_the_visitors_studies(client_of):
    site = plant_site()
    researcher, outsider = (client_of(site.people[who]) for who in ("researcher", "outsider"))
    rows = [
        model.objects.order_by("pk").first()
        for model in apps.get_models()
        if hasattr(model, "get_absolute_url")
    ]
    assert {"Study", "Case", "Release", "Upload", "Run"} < {type(row).__name__ for row in rows}
    for row in rows:
        address = short_address(type(row), row.pk)
        assert researcher.get(address).url.endswith(row.get_absolute_url())
        assert outsider.get(address).status_code == 404, row
    nonsense = [short_address(model, "x") for model in apps.get_models()]
    for address in (*nonsense, "/admin/r/x/1/", f"/admin/r/{10**30}/1/"):
        assert researcher.get(address).status_code == 404


def test_another_studys_row_is_answered_like_one_that_does_not_exist(client_of):
    outsider = client_of(plant_site().people["outsider"])

    def answer(model, pk, page):
        response = outsider.get(f"/admin/{model._meta.label_lower.replace('.', '/')}/{pk}/{page}/")
        return response.status_code, response.get("Location")

    for model in admin.site._registry:
        site_wide = model is Judge or model._meta.app_label == "axes"
        if not site_wide and (row := model.objects.order_by("pk").first()):
            for page in ("change", "history", "delete"):
                assert answer(model, row.pk, page) == answer(model, MISSING, page), (model, page)


def test_autocomplete_offers_only_the_visitors_rows(client_of):
    site = plant_site()

    def offered(who):
        client, found = client_of(site.people[who]), ""
        for model, field in (("label", "case"), ("label", "annotator"), ("case", "study")):
            query = {"app_label": "annotations", "model_name": model, "field_name": field}
            found += client.get(reverse("admin:autocomplete"), query).text
        # A page's random tokens can hold any two letters.
        found = re.sub(r"[\w-]{32,}", "", found)
        return [secret for secret in (*CONTENTS, "planted-rival", "q0") if secret in found]

    assert "planted-rival" in offered("administrator")
    assert offered("researcher")
    assert not offered("outsider")


def test_a_page_checks_the_role_once_and_the_next_page_checks_it_again(
    client_of, rhea, django_assert_max_num_queries
):
    client = client_of(rhea)
    with django_assert_max_num_queries(8):
        assert client.get("/admin/").status_code == 200
    rhea.study.memberships.all().delete()
    assert client.get("/admin/").status_code == 302

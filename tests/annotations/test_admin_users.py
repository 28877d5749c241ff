import pytest
from django.contrib import admin
from django.contrib.auth.models import Group, User
from django.urls import reverse

from annotations.selectors.visibility import Access
from annotations.services.accounts import add_user
from annotations.services.studies import change_roles
from tests.builders import add_cases, label


@pytest.fixture
def root(study):
    return Access(add_user(name="root", admin=True), study)


def page(action, access):
    return reverse(f"admin:auth_user_{action}", args=[access.user.pk])


def test_accounts_are_for_administrators_and_groups_for_nobody(root, rhea, client_of):
    listing = reverse("admin:auth_user_changelist")

    assert "researcher in Pets" in client_of(root).get(listing).text
    assert client_of(rhea).get(listing).status_code == 403
    assert client_of(rhea).post(page("change", rhea), {"is_superuser": "on"}).status_code == 403
    assert client_of(root).get(reverse("admin:auth_user_add")).status_code == 403
    assert not admin.site.is_registered(Group)


def test_promoting_an_annotator_warns_and_leaves_name_and_password(root, ann, client_of):
    sent = {"is_active": "on", "is_superuser": "on", "username": "bob", "password": "x"}

    assert "not blind" in client_of(root).post(page("change", ann), sent, follow=True).text
    assert User.objects.get(username="ann", is_superuser=True).password == ann.user.password


def test_the_only_researcher_is_neither_deactivated_nor_deleted(root, rhea, client_of):
    client = client_of(root)

    assert "only researcher of Pets" in client.post(page("change", rhea), {"_save": ""}).text
    assert "role of researcher in Pets" in client.post(page("delete", rhea), {"post": "yes"}).text
    assert User.objects.get(username="rhea").is_active


def test_administrators_cannot_lock_themselves_out(root, client_of):
    for action in ("change", "delete"):
        assert client_of(root).post(page(action, root), {"post": "yes"}).status_code == 403


def test_only_an_account_without_work_can_be_deleted(study, root, ann, bob, client_of):
    label(ann, *add_cases(study), "1.1")
    for leaver in (ann, bob):
        change_roles(access=root, user=leaver.user, roles=[])

    refused = client_of(root).post(page("delete", ann), {"post": "yes"})
    client_of(root).post(page("delete", bob), {"post": "yes"})

    assert "Deactivate the account instead" in refused.text
    assert set(User.objects.values_list("username", flat=True)) == {"root", "ann"}

from django.urls import path, register_converter
from django.urls.converters import StringConverter

from annotations.models.releases import RELEASE_NAME
from annotations.views import agreement, gold


class ReleaseName(StringConverter):
    regex = RELEASE_NAME


register_converter(ReleaseName, "release")

RELEASE = "studies/<slug:study>/releases/<release:name>/"

urlpatterns = [
    path("studies/<slug:study>/agreement/", agreement.agreement, name="agreement"),
    path("studies/<slug:study>/gold/", gold.gold, name="gold"),
    path("studies/<slug:study>/export/", gold.export, name="export"),
    path(RELEASE, gold.release, name="release"),
    path(RELEASE + "card.md", gold.release_card, name="release-card"),
    path(RELEASE + "changes/", gold.release_changes, name="release-changes"),
]

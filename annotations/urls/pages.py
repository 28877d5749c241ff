from django.urls import include, path, register_converter
from django.urls.converters import StringConverter

from annotations.models.releases import RELEASE_NAME
from annotations.views import (
    accounts,
    discussion,
    gold,
    imports,
    labelling,
    reading,
    rounds,
    studies,
    team,
)


class ReleaseName(StringConverter):
    regex = RELEASE_NAME


register_converter(ReleaseName, "release")

in_study = [
    path("", studies.dashboard, name="study"),
    path("cases/", studies.cases, name="cases"),
    path("settings/", studies.settings, name="settings"),
    path("settings/sets/<int:set_id>/", studies.trace_set, name="trace-set"),
    path("team/", team.team, name="team"),
    path("team/hours.csv", team.hours, name="hours"),
    path("time/", team.time_spent, name="time-spent"),
    path("team/<int:user_id>/", team.member, name="member"),
    path("team/<int:user_id>/reset-link/", team.reset_link, name="reset-link"),
    path("team/invitations/<int:invitation_id>/revoke/", team.revoke, name="revoke-invitation"),
    path("imports/", imports.imports, name="imports"),
    path("imports/<uuid:token>/", imports.upload, name="upload"),
    path("imports/<uuid:token>/progress/", imports.upload_progress, name="upload-progress"),
    path("imports/<uuid:token>/discard/", imports.discard, name="discard-upload"),
    path("label/", labelling.label_next, name="label"),
    path("label/ahead/", labelling.read_ahead, name="read-ahead"),
    path("label/guideline/<int:version>/", labelling.guideline_read, name="guideline-read"),
    path("label/unskip/", labelling.unskip, name="unskip"),
    path("label/<slug:case_id>/", labelling.label_case, name="label-case"),
    path("label/<slug:case_id>/hold/", labelling.hold, name="hold"),
    path("label/<slug:case_id>/skip/", labelling.skip, name="skip"),
    path("label/<slug:case_id>/undo/", labelling.undo, name="undo"),
    path("my-labels/", labelling.my_labels, name="my-labels"),
    path("practice/", labelling.practice_next, name="practice"),
    path("practice/<slug:case_id>/", labelling.practice_case, name="practice-case"),
    path("inbox/", discussion.inbox, name="inbox"),
    path("inbox/next/", discussion.open_next_discussion, name="next-discussion"),
    path("cases/<slug:case_id>/", discussion.case_page, name="case"),
    path("cases/<slug:case_id>/choose/", discussion.choose, name="choose"),
    path("cases/<slug:case_id>/comment/", discussion.comment, name="comment"),
    path("cases/<slug:case_id>/decide/", discussion.decide, name="decide"),
    path("cases/<slug:case_id>/dialogue/", reading.dialogue, name="dialogue"),
    path("cases/<slug:case_id>/memory/", reading.memory, name="memory"),
    path("cases/<slug:case_id>/position/", discussion.take_position, name="position"),
    path("cases/<slug:case_id>/precedent/", discussion.precedent, name="precedent"),
    path("cases/<slug:case_id>/reopen/", discussion.reopen, name="reopen"),
    path("guideline/", studies.guideline, name="guideline"),
    path("guideline/<int:version>/", studies.guideline, name="guideline-version"),
    path("guideline/edit/", studies.edit_guideline, name="edit-guideline"),
    path("agreement/", rounds.agreement, name="agreement"),
    path("rounds/new/", rounds.new_round, name="new-round"),
    path("set-aside/", rounds.set_labels_aside, name="set-aside"),
    path("set-aside/<int:aside_id>/restore/", rounds.restore, name="restore-labels"),
    path("annotators/", team.annotators, name="annotators"),
    path("gold/", gold.gold, name="gold"),
    path("export/", gold.export, name="export"),
    path("releases/<release:name>/", gold.release, name="release"),
    path("releases/<release:name>/card.md", gold.release_card, name="release-card"),
    path("releases/<release:name>/changes/", gold.release_changes, name="release-changes"),
]

urlpatterns = [
    path("", studies.home, name="home"),
    path("new-study/", studies.new_study, name="new-study"),
    path("studies/<slug:study>/", include(in_study)),
    path("accounts/me/", accounts.account, name="account"),
    path("accounts/me/tokens/", accounts.new_token, name="new-token"),
    path("accounts/me/tokens/<int:token_id>/revoke/", accounts.revoke, name="revoke-token"),
    path("accounts/invitation/<slug:secret>/", accounts.invitation, name="invitation"),
    path("accounts/reset/<slug:secret>/", accounts.password_reset, name="password-reset"),
]

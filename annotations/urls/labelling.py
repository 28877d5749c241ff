from django.urls import include, path

from annotations.views import discussion, guidelines, labelling, practice, reading, whole_memory

in_study = [
    path("label/", labelling.label_next, name="label"),
    path("label/ahead/", labelling.read_ahead, name="read-ahead"),
    path("label/unskip/", labelling.unskip, name="unskip"),
    path("label/<slug:case_id>/", labelling.label_case, name="label-case"),
    path("label/<slug:case_id>/hold/", labelling.hold, name="hold"),
    path("label/<slug:case_id>/skip/", labelling.skip, name="skip"),
    path("label/<slug:case_id>/undo/", labelling.undo, name="undo"),
    path("my-labels/", labelling.my_labels, name="my-labels"),
    path("practice/", practice.practice_next, name="practice"),
    path("practice/<slug:case_id>/", practice.practice_case, name="practice-case"),
    path("inbox/", discussion.inbox, name="inbox"),
    path("inbox/next/", discussion.open_next_discussion, name="next-discussion"),
    path("cases/<slug:case_id>/", discussion.case_page, name="case"),
    path("cases/<slug:case_id>/comment/", discussion.comment, name="comment"),
    path("cases/<slug:case_id>/decide/", discussion.decide, name="decide"),
    path("cases/<slug:case_id>/dialogue/", reading.dialogue, name="dialogue"),
    path("cases/<slug:case_id>/memory/", whole_memory.memory, name="memory"),
    path("cases/<slug:case_id>/position/", discussion.take_position, name="position"),
    path("cases/<slug:case_id>/precedent/", discussion.precedent, name="precedent"),
    path("cases/<slug:case_id>/reopen/", discussion.reopen, name="reopen"),
    path("guideline/", guidelines.guideline, name="guideline"),
    path("guideline/<int:version>/", guidelines.guideline, name="guideline-version"),
    path("guideline/edit/", guidelines.edit_guideline, name="edit-guideline"),
]

urlpatterns = [path("studies/<slug:study>/", include(in_study))]

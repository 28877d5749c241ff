from django.urls import path

from annotations.views import imports

UPLOAD = "studies/<slug:study>/imports/<uuid:token>/"

urlpatterns = [
    path("studies/<slug:study>/imports/", imports.imports, name="imports"),
    path(UPLOAD, imports.upload, name="upload"),
    path(UPLOAD + "progress/", imports.upload_progress, name="upload-progress"),
    path(UPLOAD + "discard/", imports.discard, name="discard-upload"),
]

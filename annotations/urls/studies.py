from django.urls import path

from annotations.views import studies

urlpatterns = [
    path("", studies.home, name="home"),
    path("studies/<slug:study>/", studies.dashboard, name="study"),
]

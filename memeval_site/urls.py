from django.contrib import admin
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_not_required
from django.urls import include, path
from django.views.generic import TemplateView
from drf_spectacular.views import SpectacularAPIView

from memeval_site.middleware import bad_request, server_error
from memeval_site.operations.health import healthz

admin.autodiscover()

api_docs = login_not_required(TemplateView.as_view(template_name="api/docs.html"))
handler400 = bad_request
handler500 = server_error

urlpatterns = [
    path("", include("annotations.urls.pages")),
    path("accounts/login/", auth_views.LoginView.as_view(), name="login"),
    path("accounts/logout/", auth_views.LogoutView.as_view(), name="logout"),
    path("admin/", admin.site.urls),
    path("api/v1/", include("annotations.urls.api")),
    path("", include("diagnostics.urls")),
    path("api/schema/", SpectacularAPIView.as_view(), name="api-schema"),
    path("api/docs/", api_docs, name="api-docs"),
    path("healthz", healthz, name="healthz"),
]

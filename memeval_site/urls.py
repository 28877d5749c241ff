from django.contrib import admin
from django.contrib.auth import views as auth_views
from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView

from annotations.api.docs import docs
from memeval_site.error_pages import bad_request, server_error
from memeval_site.operations.health import healthz

admin.autodiscover()

handler400 = bad_request
handler500 = server_error

urlpatterns = [
    path("", include("annotations.urls")),
    path("accounts/login/", auth_views.LoginView.as_view(), name="login"),
    path("accounts/logout/", auth_views.LogoutView.as_view(), name="logout"),
    path("admin/", admin.site.urls),
    path("api/v1/", include("annotations.urls.api")),
    path("", include("diagnostics.urls")),
    path("api/schema/", SpectacularAPIView.as_view(), name="api-schema"),
    path("api/docs/", docs, name="api-docs"),
    path("healthz", healthz, name="healthz"),
]

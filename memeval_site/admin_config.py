from axes.apps import AppConfig as AxesConfig
from django.contrib.admin.apps import SimpleAdminConfig


class WorkbenchAdminConfig(SimpleAdminConfig):
    """The URLs load the admin's pages, which spares commands the wait."""

    default_site = "memeval_site.admin_site.WorkbenchAdminSite"


class SignInsConfig(AxesConfig):
    verbose_name = "Sign-ins"

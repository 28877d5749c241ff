from django.contrib.admin.apps import AdminConfig


class WorkbenchAdminConfig(AdminConfig):
    default_site = "memeval_site.admin_site.WorkbenchAdminSite"

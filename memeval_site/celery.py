import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memeval_site.settings")

app = Celery("memeval")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["annotations"])
app.set_default()

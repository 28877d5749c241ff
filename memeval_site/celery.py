from celery import Celery

app = Celery("memeval")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["annotations"])
app.set_default()

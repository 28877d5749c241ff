import os

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memeval_site.settings")

import django_stubs_ext

from annotations.assets import ASSETS
from memeval_site import environment
from memeval_site.environment import home_folder, stored_secret
from memeval_site.operations.outages import shorten_outage

django_stubs_ext.monkeypatch()
environment.refuse_misspellings()

MEMEVAL_HOME = home_folder()

DEBUG = environment.text("MEMEVAL_DEBUG").lower() in ("true", "1")
SECRET_KEY = environment.text("MEMEVAL_SECRET_KEY") or stored_secret(MEMEVAL_HOME / "secret_key")

# The loopback names stay allowed, for a container's own health check.
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
host, origin = environment.public_address("MEMEVAL_URL") or ("", "")
if origin:
    ALLOWED_HOSTS.append(host)
    CSRF_TRUSTED_ORIGINS = [origin]
# Neither server speaks TLS, so an HTTPS address means that a proxy stands in front.
BEHIND_PROXY = origin.startswith("https:")
if BEHIND_PROXY:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = origin.removeprefix("https://")
    SECURE_REDIRECT_EXEMPT = [r"^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    # Entering a domain in the browsers' preload list is for its owner to decide.
    SILENCED_SYSTEM_CHECKS = ["security.W021"]

DATA_UPLOAD_MAX_MEMORY_SIZE = 2_500_000
MAX_UPLOAD_BYTES = 2_000_000_000

INSTALLED_APPS = [
    "memeval_site",
    "annotations",
    "diagnostics",
    "memeval_site.admin_config.WorkbenchAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "memeval_site.admin_config.SignInsConfig",
    "django_filters",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]
MIDDLEWARE = [
    "memeval_site.middleware.ProxyMiddleware",
    "django.middleware.security.SecurityMiddleware",
    # Outside gzip, whose weak ETags WhiteNoise would never match.
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "memeval_site.middleware.request_log",
    "django.middleware.gzip.GZipMiddleware",
    "memeval_site.middleware.ResponseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "memeval_site.middleware.RefusalMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "annotations.views.submissions.SubmitOnceMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "memeval_site.urls"
WSGI_APPLICATION = "memeval_site.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["annotations.templatetags.workbench"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
# A browser asks whether its copy still holds, so no page meets the scripts of an older version.
WHITENOISE_MAX_AGE = 0

USE_I18N = False
TIME_ZONE = "UTC"
FORMAT_MODULE_PATH = "memeval_site.formats"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

DATABASES = {
    "default": environment.postgresql("DATABASE_URL")
    or {
        "ENGINE": "memeval_site.operations.sqlite",
        "NAME": MEMEVAL_HOME / "memeval.sqlite3",
        # Concurrent writers fail with "database is locked" unless all three are set.
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA threads=1",
        },
    }
}
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}

REDIS_URL = environment.redis_url("REDIS_URL")
CELERY_BROKER_URL = REDIS_URL or "memory://localhost/"
CELERY_BROKER_TRANSPORT_OPTIONS = (
    {"socket_connect_timeout": 2, "socket_timeout": 5, "max_retries": 0}
    if REDIS_URL
    else {"polling_interval": 0.1}
)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
HOUSEKEEPING_SECONDS = 600
CELERY_BEAT_SCHEDULE = {
    "housekeeping": {"task": "memeval.clean_up", "schedule": HOUSEKEEPING_SECONDS},
}
# Beat's health check is the age of its schedule file.
CELERY_BEAT_SYNC_EVERY = 1
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_POOL = "threads"
CELERY_WORKER_CONCURRENCY = 8
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
# Named and not imported, so that a command which starts no job does not wait for Celery to load.
JOB_CELERY_APP = "memeval_site.celery.app"
JOB_HANDLERS: dict[str, str] = {
    "dead-import": "annotations.services.imports.staging.clear_up_import",
    "run": "diagnostics.services.evaluators.job.evaluate_cases",
    "steps": "annotations.services.steps.work_on_steps",
    "upload": "annotations.services.imports.uploads.work_on_upload",
}
STEP_KINDS = {
    "amendments": "annotations.services.imports.claims.AmendCases",
    "bring-back": "annotations.services.deletion.undeleting.BringBack",
    "held": "annotations.services.deletion.holding.HeldStep",
    "delete-cases": "annotations.services.deletion.plans.DeleteCases",
    "delete-rows": "annotations.services.deletion.plans.DeleteRows",
    "delete-study": "annotations.services.deletion.plans.DeleteStudy",
    "remove-empty": "annotations.services.deletion.plans.RemoveEmpty",
    "hand-over-sessions": "annotations.services.deletion.imports.HandOver",
    "read-alone": "annotations.services.imports.claims.ReadAlone",
    "take-corrections": "annotations.services.deletion.imports.TakeCorrections",
    "remove-accounts": "annotations.services.imports.label_writers.RemoveUnusedAccounts",
    "restore-traces": "annotations.services.imports.claims.RestoreTraces",
    "undo-labels": "annotations.services.deletion.imports.UndoLabels",
    "withdraw-verdicts": "diagnostics.services.verdict_import.WithdrawVerdicts",
    "recount-runs": "diagnostics.services.deletion.RecountRuns",
    "rerank": "annotations.services.settings.RankCases",
    "gold": "annotations.services.imports.label_writers.WriteGold",
    "labels": "annotations.services.imports.label_writers.WriteLabels",
    "seats": "annotations.services.settings.FitSeats",
    "send-back": "annotations.services.rounds.SendBack",
    "set-aside": "annotations.services.rounds.SetLabelsAside",
    "restore-labels": "annotations.services.rounds.RestoreLabels",
    "harness-verdicts": "diagnostics.services.verdict_import.WriteHarnessVerdicts",
    "verdicts": "diagnostics.services.verdict_import.WriteVerdicts",
}
JOB_LEASE_SECONDS = environment.whole_number(
    "MEMEVAL_JOB_LEASE_SECONDS", default=30, lowest=1, highest=3600
)

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = "login"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
AXES_FAILURE_LIMIT = 10
AXES_HANDLER = "memeval_site.operations.sign_ins.SignInHandler"
AXES_COOLOFF_TIME = 0.25  # hours
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_LOCKOUT_TEMPLATE = "registration/locked_out.html"
AXES_RESET_ON_SUCCESS = True
AXES_VERBOSE = False
# Browsers share cookies across ports, so the demo's would otherwise sign people out of real work.
SESSION_COOKIE_NAME = environment.text("MEMEVAL_SESSION_COOKIE", default="memeval_session")

FILTERS_EMPTY_CHOICE_LABEL = "Any"
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["annotations.api.inputs.TokenAuthentication"],
    "DEFAULT_PARSER_CLASSES": [
        "annotations.api.inputs.JSONParser",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "annotations.api.schema.AutoSchema",
    "EXCEPTION_HANDLER": "annotations.api.errors.error_response",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "MemEval Workbench API",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "OAS_VERSION": "3.1.0",
    "COMPONENT_SPLIT_REQUEST": True,
    "SORT_OPERATIONS": False,
    "PARSER_WHITELIST": ["annotations.api.inputs.JSONParser"],
    "SERVE_AUTHENTICATION": [],
    "ENUM_NAME_OVERRIDES": {
        "OutcomeEnum": "annotations.api.labelling.OUTCOMES",
        "DiagnosedOutcomeEnum": "diagnostics.api.runs.DIAGNOSED",
        "RunStateEnum": "diagnostics.models.runs.RunState",
        "UploadStateEnum": "annotations.api.imports.UPLOAD_STATES",
        "StanceEnum": "annotations.api.labelling.STANCES",
        "FactorEnum": "annotations.api.labelling.FACTORS",
    },
}

LOG_LEVEL = environment.text("MEMEVAL_LOG_LEVEL", default="warning").upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"line": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {
        "stderr": {
            "class": "logging.StreamHandler",
            "formatter": "line",
            "level": LOG_LEVEL,
            "filters": [shorten_outage],
        }
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        **{app: {"level": LOG_LEVEL} for app in ("annotations", "diagnostics", "memeval_site")},
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}

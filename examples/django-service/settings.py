"""A service for booking meeting rooms. It finds PostgreSQL through PGHOST, PGPORT and PGUSER."""

SECRET_KEY = "only for the example"
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions", "rooms"]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
]
ROOT_URLCONF = "rooms.urls"
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "rooms"}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
USE_TZ = True

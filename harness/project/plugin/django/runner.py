"""What `manage.py test` does before its tests, and pytest-django does not."""

from importlib import import_module

import pytest


class AsDjangosRunner:
    """A pytest plugin."""

    def pytest_sessionstart(self) -> None:
        """pytest-django does this only after the tests have been imported."""
        import_module("django.conf").settings.DEBUG = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self) -> None:
        """The system checks are all that tests much of an admin.py."""
        import_module("django.core.management").call_command("check", verbosity=0)

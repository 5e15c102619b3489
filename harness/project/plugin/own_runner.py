"""A script that starts a project's own test runner, prints which tests it has found, and stops before it runs any.

Its arguments are those of `python`: a script or `-m MODULE`, and what follows.
"""

import json
import os
import runpy
import sys
import unittest
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

MARK = "found by the runner: "


def _cases(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.TestCase):
        yield suite
    else:
        yield from (case for each in suite for case in _cases(each))


def _report(suite: Any, **facts: object) -> NoReturn:
    cases = list(_cases(suite))
    for broken in filter(_INTERNALS["is_failed_import"], cases):
        broken.debug()
    files = {getattr(sys.modules.get(type(case).__module__), "__file__", None) for case in cases}
    entries = {os.path.relpath(file, _START).partition(os.sep)[0] for file in files if file}
    paths = sorted(each for each in entries if not each.startswith("."))
    os.write(2, f"\n{MARK}{json.dumps({'count': len(cases), 'paths': paths, **facts})}\n".encode())
    os._exit(0)


def _report_for_django(runner: Any, suite: Any) -> NoReturn:
    kind = type(runner)
    _report(
        suite,
        is_django=True,
        settings=import_module("django.conf").settings.SETTINGS_MODULE,
        pattern=runner.pattern or "test*.py",
        custom_runner=None if kind.__module__ == "django.test.runner" else f"{kind.__module__}.{kind.__qualname__}",
    )


def main(words: list[str]) -> None:
    is_module = words[0] == "-m"
    sys.argv[:] = words[1:] if is_module else words
    sys.path[0] = os.getcwd() if is_module else os.path.dirname(os.path.abspath(words[0]))
    unittest.TextTestRunner.run = lambda runner, suite: _report(suite)  # type: ignore[method-assign,assignment]
    with suppress(ImportError):
        # Django asks this once it has its tests, and before it touches a database.
        import_module("django.test.runner").DiscoverRunner.get_databases = _report_for_django
    if is_module:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _START = os.getcwd()
    # A script has no package to import it from.
    _INTERNALS = runpy.run_path(os.path.join(os.path.dirname(__file__), "python_internals.py"))
    main(sys.argv[1:])

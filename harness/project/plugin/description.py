"""A script that prints what the audit must know of a Python. It also runs on one that is too old for the audit."""

import sys

# That is this script's folder, unless Python was told to leave it out.
if sys.path[0] and __file__.startswith(sys.path[0]):
    del sys.path[0]

import json
import platform
import sysconfig


def version_of(distribution: str) -> str:
    try:
        from importlib.metadata import version

        return version(distribution)
    except ImportError:
        return ""


print(
    json.dumps(
        {
            "executable": sys.executable,
            "version": platform.python_version(),
            "build": [sys.version, sys.platform, platform.machine()],
            "prefix": sys.prefix,
            "is_virtual": sys.prefix != sys.base_prefix,
            "standard_library": sysconfig.get_path("stdlib"),
            "path": sys.path,
            "pytest": version_of("pytest"),
            "pluggy": version_of("pluggy"),
            "pytest_django": version_of("pytest-django"),
        }
    )
)

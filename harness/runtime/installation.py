"""How Topple by Proof was installed: beside a project's tests, or as a tool in an environment of its own."""

import sys
from pathlib import Path

DISTRIBUTION = "sandpile-harness"


def tool_installer() -> str | None:
    """Return "uv" or "pipx", if one of them has made this environment just for Topple by Proof."""
    prefix = Path(sys.prefix).resolve()
    # `uvx` keeps its environments in uv's cache, without a receipt.
    if (prefix / "uv-receipt.toml").exists() or prefix.parent.name.startswith("archive-v"):
        return "uv"
    return "pipx" if (prefix / "pipx_metadata.json").exists() else None


def own_command() -> str:
    return "harness" if tool_installer() else "python -m harness"


def reinstalling_command(version: str) -> str:
    """Return the command that gives Topple by Proof this version of Python, such as "3.14"."""
    if tool_installer() == "pipx":
        return f"pipx reinstall --python python{version} {DISTRIBUTION}"
    if tool_installer() == "uv":
        return f"uv tool upgrade --python {version} {DISTRIBUTION}"
    return f"uv tool install --python {version} PATH-OR-GIT-URL"

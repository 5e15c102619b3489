"""The libraries that the base install leaves out."""

from importlib.util import find_spec

from harness.errors import UsageError

_FULL = ("numba", "PIL", "starlette", "uvicorn")


def has_full() -> bool:
    return all(find_spec(module) for module in _FULL)


def require_full(feature: str) -> None:
    if not has_full():
        raise UsageError(
            f'{feature} needs the full install. In a clone of the project, run: python -m pip install ".[full]"'
        )

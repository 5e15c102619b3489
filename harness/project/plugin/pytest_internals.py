"""All our uses of pytest's private names. Each does without them, at some cost in time, if they are gone."""

import sys
from collections.abc import Generator, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

import pytest

Wrapper = Generator[None, Any, Any]
"""What a hook with `wrapper=True` returns."""
_CHANGED = (ImportError, AttributeError, TypeError)


def can_jump(session: Any) -> bool:
    """Return whether `tear_down_for` works. Without it, a process can only go on to the test that it expects."""
    return hasattr(getattr(session, "_setupstate", None), "teardown_exact")


def tear_down_for(session: Any, following: pytest.Item | None) -> None:
    """Tear down what that test does not share. This is outside any test, so a failure here is nobody's kill."""
    with suppress(Exception, pytest.fail.Exception):
        session._setupstate.teardown_exact(following)


def move_temporary_paths(config: Any, folder: Path) -> None:
    """Call this before any test has asked for `tmp_path`."""
    with suppress(*_CHANGED):
        config._tmp_path_factory._given_basetemp = folder


def folder_of_settings(here: Path, tests: Sequence[Path]) -> Path | None:
    """Return the folder in which pytest would find its settings."""
    with suppress(*_CHANGED):
        folder: Path | None = import_module("_pytest.config.findpaths").locate_config(here, tests)[0]
        return folder
    return None


def rewrite_asserts_only_in(folder: str) -> None:
    """Installed plugins are not ours to cache bytecode for, and rewriting one in every session takes seconds."""
    # Under -O an assert counts only if it is rewritten.
    if sys.flags.optimize:
        return
    with suppress(*_CHANGED):
        hook = import_module("_pytest.assertion.rewrite").AssertionRewritingHook
        find = hook.find_spec

        def find_spec(*arguments: Any, **options: Any) -> ModuleSpec | None:
            spec: ModuleSpec | None = find(*arguments, **options)
            return spec if spec and (spec.origin or "").startswith(folder) else None

        hook.find_spec = find_spec


def allow_early_imports() -> None:
    """pytest warns of a plugin that was imported before it started, which is our doing and not the user's."""
    with suppress(*_CHANGED):
        import_module("_pytest.assertion.rewrite").AssertionRewritingHook._warn_already_imported = lambda *_: None


def shorten_reports() -> None:
    """Nobody reads a failure's traceback or its comparison of two values, and each can cost more than the test."""
    with suppress(*_CHANGED):
        code = import_module("_pytest._code.code")
        whole, traceback, crash = code.ReprExceptionInfo, code.ReprTracebackNative, code.ExceptionInfo._getreprcrash
        whole(traceback([]), None)
        code.ExceptionInfo.getrepr = lambda info, *_, **__: whole(traceback([info.typename]), crash(info))
        vars(import_module("_pytest.assertion.util"))["assertrepr_compare"] = lambda *_, **__: []

"""Secrets taken out of what the tests have said, before it goes into the cache, a report or a message."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from dotenv import dotenv_values

from harness.project.plugin.secrets import Secrets, secret_values
from harness.project.workspace.layout import Layout
from harness.results.record import Record, Witness

_ENV_FILES, _TEMPLATES = (".env", ".env.*", "*.env"), (".example", ".sample", ".template", ".dist")


def _env_files(layout: Layout, copy: Path) -> Iterator[Path]:
    """Those in the project's `copy`, and in the folders above the project."""
    around = (folder for folder in (layout.root, *layout.root.parents) if folder.is_relative_to(layout.top))
    for file in (*copy.rglob("*.env*"), *(each for folder in around for each in folder.glob("*.env*"))):
        if any(fnmatchcase(file.name, name) for name in _ENV_FILES) and file.suffix not in _TEMPLATES:
            yield file


def known_secrets(layout: Layout, copy: Path) -> Secrets:
    """Those that can be found before any test has run."""
    values = list(secret_values(os.environ))
    for file in filter(os.path.isfile, _env_files(layout, copy)):
        # Some programs fill in `${NAME}`, and some do not.
        for fills_in in (True, False):
            with suppress(OSError), file.open(encoding="utf-8-sig", errors="replace") as text:
                variables = dotenv_values(stream=text, interpolate=fills_in)
                values += secret_values({name: value for name, value in variables.items() if value}, from_file=True)
    return Secrets(values)


def _witness(witness: Witness, secrets: Secrets) -> Witness:
    def redacted(pairs: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
        return tuple((test, secrets.removed_from(text)) for test, text in pairs)

    return replace(
        witness,
        example=secrets.removed_from(witness.example),
        notes=tuple(map(secrets.removed_from, witness.notes)),
        evidence=redacted(witness.evidence),
        messages=redacted(witness.messages),
        printed=redacted(witness.printed),
    )


def redacted_record(record: Record, secrets: Secrets) -> Record:
    failures = record.failures.items()
    return replace(
        record,
        failures={test: replace(each, evidence=secrets.removed_from(each.evidence)) for test, each in failures},
        detail=record.detail and secrets.removed_from(record.detail),
        witness=record.witness and _witness(record.witness, secrets),
    )

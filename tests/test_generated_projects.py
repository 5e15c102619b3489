"""Audits of generated projects agree with plain pytest. `make test-generated PROJECTS=150` tries more of them."""

import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, seed, settings

from generated.comparison import disagreements, files_of
from generated.strategy import projects
from support import FIXTURES

PROJECTS, SEED = int(os.environ.get("PROJECTS") or 6), int(os.environ.get("SEED") or 0)
PARTS = min(os.cpu_count() if os.environ.get("PROJECTS") else 1, PROJECTS)
KEPT = FIXTURES / "generated"


@pytest.mark.long
@pytest.mark.parametrize("part", range(PARTS))
def test_generated_projects_get_plain_pytests_results(part):
    @seed(SEED * 1000 + part)
    @settings(max_examples=len(range(part, PROJECTS, PARTS)), derandomize=False, report_multiple_bugs=False)
    @given(projects())
    def agrees(project):
        with TemporaryDirectory() as scratch:
            files = files_of(project, Path(scratch))
            if problem := next(disagreements(files, Path(scratch)), None):
                # Hypothesis tries the smallest one last.
                (KEPT / f"seed-{SEED}-{part}.json").write_text(json.dumps(files, indent=2) + "\n")
                pytest.fail(f"{problem}\n" + "\n".join(f"# {name}\n{text}" for name, text in files.items()))

    agrees()


@pytest.mark.long
@pytest.mark.parametrize("file", sorted(KEPT.glob("*.json")), ids=lambda file: file.stem)
def test_projects_that_once_got_a_wrong_result(file, tmp_path):
    assert list(disagreements(json.loads(file.read_text()), tmp_path)) == []

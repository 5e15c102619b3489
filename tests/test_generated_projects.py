"""Audits of generated projects agree with plain pytest. `make test-generated PROJECTS=150` tries more of them."""

import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st

from generated.comparison import disagreements, files_of, stale_results
from generated.strategy import histories, projects
from support import FIXTURES

PROJECTS, SEED = int(os.environ.get("PROJECTS") or 6), int(os.environ.get("SEED") or 0)
PARTS = min(os.cpu_count() if os.environ.get("PROJECTS") else 1, PROJECTS)
EDITS_A_PROJECT = 5
HISTORIES = max(int(os.environ.get("EDITS") or 10) // EDITS_A_PROJECT, PARTS)
# Shrinking a project takes minutes, so it is done only when asked for.
PHASES = [Phase.generate, *[Phase.shrink] * bool(os.environ.get("SHRINK"))]
KEPT = FIXTURES / "generated"


@pytest.mark.long
@pytest.mark.parametrize("part", range(PARTS))
def test_generated_projects_get_plain_pytests_results(part):
    @seed(SEED * 1000 + part)
    @settings(max_examples=len(range(part, PROJECTS, PARTS)), derandomize=False, phases=PHASES)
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
@pytest.mark.parametrize("part", range(PARTS))
def test_after_each_edit_the_cache_gives_what_a_fresh_audit_does(part):
    @seed(SEED * 1000 + part)
    # Shrinking a history would take hours.
    @settings(max_examples=len(range(part, HISTORIES, PARTS)), derandomize=False, phases=[Phase.generate])
    @given(histories(EDITS_A_PROJECT), st.sampled_from([(), ("--full-matrix",)]))
    def agrees(history, options):
        with TemporaryDirectory() as scratch:
            versions = [files_of(project, Path(scratch)) for project in history]
            if problem := next(stale_results(versions, options, Path(scratch)), None):
                kept = {"options": options, "versions": versions}
                (KEPT / "edits" / f"seed-{SEED}-{part}.json").write_text(json.dumps(kept, indent=2) + "\n")
                pytest.fail(problem)

    agrees()


@pytest.mark.long
@pytest.mark.parametrize("file", sorted(KEPT.glob("edits/*.json")), ids=lambda file: file.stem)
def test_edits_that_once_left_a_stale_result(file, tmp_path):
    assert list(stale_results(**json.loads(file.read_text()), folder=tmp_path)) == []


@pytest.mark.long
@pytest.mark.parametrize("file", sorted(KEPT.glob("*.json")), ids=lambda file: file.stem)
def test_projects_that_once_got_a_wrong_result(file, tmp_path):
    assert list(disagreements(json.loads(file.read_text()), tmp_path)) == []

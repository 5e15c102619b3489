"""Every verdict is what plain pytest gives on a fresh copy with that one edit, for the tests that show it."""

import json
import subprocess
from collections import Counter
from functools import partial

import pytest
from plain_pytest import truth

from situations import SITUATIONS
from support import SCRIPT, contents, harness, mostly_long, write_files

UNCHECKED_BUT_RUN = {"a_test_sets_its_own_tracer": True, "a_test_runs_the_text_of_the_source": None}


def names(tests):
    return {test.split("::")[-1] for test in tests}


@pytest.mark.parametrize(
    "name",
    mostly_long(
        SITUATIONS,
        "value_is_read_from_a_cache",
        "state_leaks_into_a_later_test",
    ),
)
def test_verdicts_are_plain_pytests_with_one_worker_and_with_several(name, tmp_path):
    situation, project, home = SITUATIONS[name], tmp_path / "project", tmp_path / "home"
    write_files(project, situation.files)
    home.mkdir()
    for link, target in situation.links.items():
        (project / link).symlink_to(target)
    for command in situation.commands:
        subprocess.run(command.split(), cwd=project, check=True)
    before, reports = contents(project), []
    for jobs in (1, 3):
        words = (
            "--source",
            situation.source,
            "--tests",
            "tests",
            "--jobs",
            jobs,
            "--full-matrix",
            "--operators",
            "mutmut",
            "--json",
            tmp_path / "facts.json",
        )
        done = harness(
            "audit", *words, cwd=project / situation.start, command=SCRIPT, HOME=str(home), **situation.environment
        )
        assert done.returncode in (0, 1), done.stderr
        reports.append(json.loads((tmp_path / "facts.json").read_text()))
    assert reports[0] == reports[1]
    assert (contents(project), contents(home)) == (before, {})
    assert Counter(mutant["verdict"] for mutant in reports[0]["mutants"]) == situation.verdicts
    for mutant in reports[0]["mutants"]:
        plain = partial(truth, project, start=situation.start, environment=situation.environment)
        ids = [test[test.index("tests/") :] for test in mutant["shown_by"] or ()]
        found = plain(mutant, ids or ["tests"])
        assert found.agrees_with(mutant["verdict"]), mutant["diff"]
        assert not ids or plain(None, ids).status == 0
        if mutant["verdict"] == "killed":
            assert names(found.failed) <= names(mutant["killed_by"])
        assert name not in UNCHECKED_BUT_RUN or mutant["reached"] is UNCHECKED_BUT_RUN[name]

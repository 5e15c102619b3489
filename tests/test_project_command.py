"""Auditing a project: what is refused, what is chosen, shards, and what is left behind."""

import json
import os
import signal
import subprocess
import time

import psutil
import pytest

from harness.errors import UsageError
from harness.project.workspace import copying
from harness.project.workspace.layout import Globs
from support import COMMAND, assert_refused, contents, harness, with_json, write_files

OWN = ("audit", "--source", "mine.py", "--tests", "test_it.py", "--operators", "mutmut")
SOURCE = "def f(x):\n    return x + 1\n\n\ndef g(x):\n    return x * 2\n"
TEST = "from mine import f\ndef test_f(): assert f(1) == 2\n"
EDIT = '[[tool.harness.mutants]]\nid = "a"\nfile = "mine.py"\nold = "x + 1"\nnew = "x"\n'


@pytest.fixture
def project(tmp_path):
    write_files(tmp_path / "project", {"mine.py": SOURCE, "test_it.py": TEST})
    return tmp_path / "project"


@pytest.mark.long
@pytest.mark.parametrize(
    ("files", "words", "phrase"),
    [
        ({}, (*OWN, "--cache", "mine.py"), "is a file"),
        ({}, ("audit", *OWN[3:5]), "--tests needs --source"),
        ({}, (*OWN, "--source", "absent"), "--source absent: there is no such file"),
        ({}, (*OWN, "other.py"), "belongs to no option"),
        ({}, (*OWN, "--exclude", "*.py"), "leaves out every file"),
        ({}, (*OWN, "--leave-out", "mine.py"), "under --leave-out"),
        ({}, (*OWN, "--invariants", "cap"), "is for the reference"),
        ({}, (*OWN, "--since", "main"), "--since main: git"),
        ({}, (*OWN, "--shard", "3/2"), "K from 1 to N"),
        ({}, (*OWN, "--json", "mine.py"), "is an input"),
        ({"conftest.py": ""}, (*OWN, "--junit", "conftest.py"), "is Python code"),
        ({}, (*OWN, "--", "--collect-only"), "ran none"),
        ({}, (*OWN[:4], "test_it.py::absent"), "not found"),
        ({}, ("audit", "--since", "main"), "is for your own code"),
        ({"test_it.py": "import mine"}, OWN, "no tests were collected"),
        ({"test_it.py": "import pytest\ndef test(): pytest.skip()"}, OWN, "are skipped"),
        ({"test_it.py": "def test(): pass"}, OWN, "never import mine.py"),
        ({"test_it.py": "import os\ndef test(): os.system('true')"}, OWN, "never import mine.py"),
        ({"pytest.ini": "[pytest]\naddopts = --absent"}, OWN, "unrecognized arguments: --absent"),
        ({"pyproject.toml": EDIT.replace("x + 1", "x")}, OWN, "more than once"),
        ({"pyproject.toml": EDIT.replace("new", "neu")}, OWN, "did you mean 'new'"),
        ({"pyproject.toml": EDIT.replace("mine", "test_it")}, OWN, "not a Python source file"),
        ({"pyproject.toml": EDIT * 2}, OWN, "is taken"),
    ],
)
def test_bad_usage_is_refused_and_never_scored(files, words, phrase, project):
    write_files(project, files)
    done = harness(*words, cwd=project)
    assert_refused(done, phrase)
    assert done.stdout == ""


@pytest.mark.long
def test_a_copy_that_shadows_the_source_is_named(tmp_path):
    package = {"pile/__init__.py": "", "pile/mine.py": SOURCE}
    write_files(tmp_path / "elsewhere", package)
    write_files(tmp_path / "project" / "src", package)
    write_files(tmp_path / "project", {"tests/test_it.py": TEST.replace("mine", "pile.mine")})
    words = ("audit", "--source", "src", "--tests", "tests", *OWN[5:])
    done = harness(*words, cwd=tmp_path / "project", PYTHONPATH=str(tmp_path / "elsewhere"))
    assert_refused(done, f"import pile from {tmp_path}/elsewhere")
    assert harness(*words, "--min-kill-rate", 50, cwd=tmp_path / "project").returncode == 0


@pytest.mark.long
@pytest.mark.parametrize(
    ("test", "phrase"),
    [
        ("def test_bad(): assert f(1) == 3", "fails: test_it.py::test_bad"),
        ("import absent", "No module named 'absent'"),
        ("import os\ndef test_bad(): os._exit(0)", "in test_it.py::test_bad"),
        ("def test_bad():\n    with open(LOG, 'a') as log: assert log.write('x') and log.tell() % 2", "flaky: test_it"),
    ],
)
def test_failing_and_flaky_tests_are_exit_3_by_name(test, phrase, project):
    write_files(project, {"test_it.py": f"from mine import f\nLOG = {str(project.parent / 'log')!r}\n{test}"})
    assert_refused(harness(*OWN, "--allow-write", project.parent / "log", cwd=project), phrase, code=3)


@pytest.mark.long
def test_a_mutant_that_spoils_an_allowed_path_is_named_and_the_test_is_not_called_flaky(project):
    test = "def test_a():\n    with open(LOG, 'a') as log: log.write('x' * (f(1) != 2)); assert not log.tell()"
    write_files(project, {"test_it.py": f"from mine import f\nLOG = {str(project.parent / 'log')!r}\n{test}"})
    done = harness(*OWN, "--allow-write", project.parent / "log", cwd=project)
    assert_refused(done, "mutant f-", f"has spoiled {project.parent / 'log'}", code=4)
    assert "is flaky" not in done.stderr


@pytest.mark.long
def test_deliberate_mutants_acceptance_and_every_report_work_as_for_the_reference(project):
    write_files(project, {"pyproject.toml": EDIT})
    done, facts = with_json(*OWN, "--stryker", "s.json", "--junit", "j.xml", "--markdown", "m.md", cwd=project)
    assert (done.returncode, done.stdout.splitlines()[0]) == (1, "Audit of mine.py against test_it.py")
    assert [facts["mutants"][0][key] for key in ("origin", "killed_by")] == ["registry", ["test_it.py::test_f"]]
    stryker = json.loads((project / "s.json").read_text())["files"]["mine.py"]["mutants"]
    assert [mutant["status"] for mutant in stryker] == ["Killed"] * 3 + ["NoCoverage"] * 2
    for text in (done.stdout, (project / "j.xml").read_text(), (project / "m.md").read_text()):
        assert "no test reaches this line" in text
    reasons = "".join(f'"{mutant["id"]}" = "unused"\n' for mutant in facts["mutants"][3:])
    write_files(project, {"pyproject.toml": f"{EDIT}[tool.harness.accepted]\n{reasons}"})
    assert harness(*facts["command"].split()[3:], cwd=project).returncode == 0


@pytest.mark.long
def test_tests_excluded_files_and_pragmas_get_no_mutants(project):
    marked = SOURCE.replace("x * 2", "x * 2  # pragma: no mutate")
    write_files(project, {"mine.py": marked, "gen/made.py": SOURCE, "conftest.py": "A = 1", ".venv/lib.py": "A = 1"})
    write_files(project, {"build/lib/mine.py": SOURCE, "tests/helper.py": SOURCE})
    _, facts = with_json("audit", "--source", ".", "--tests", ".", "--exclude", "gen/*", *OWN[5:], cwd=project)
    assert [(mutant["file"], mutant["line"]) for mutant in facts["mutants"]] == [("mine.py", 2)] * 2
    assert facts["unmutated_functions"] == ["mine.py:g"]


@pytest.mark.long
def test_a_namespace_package_does_not_hide_a_library(tmp_path):
    tests = "import psutil\nfrom acme.psutil import f\ndef test(): assert f(1) == 2 and psutil.Process"
    write_files(tmp_path, {"src/acme/psutil/__init__.py": SOURCE, "tests/test_it.py": tests})
    assert with_json("audit", "--source", "src", "--tests", "tests", *OWN[5:], cwd=tmp_path)[1]["kill_rate"] == 50


@pytest.mark.long
def test_an_editable_install_may_give_the_folder_another_name(tmp_path):
    project = tmp_path / "project"
    finder = f"""
        import importlib.util, sys
        class Finder:
            def find_spec(name, path=None, target=None):
                if name == "mine":
                    return importlib.util.spec_from_file_location(name, {str(project / "lib" / "__init__.py")!r})
        sys.meta_path.append(Finder)
    """
    write_files(tmp_path / "site", {"editable_finder.py": finder, "sitecustomize.py": "import editable_finder"})
    write_files(project, {"lib/__init__.py": SOURCE, "tests/test_it.py": TEST})
    done = harness(
        "audit", "--source", "lib", "--tests", "tests", *OWN[5:], cwd=project, PYTHONPATH=str(tmp_path / "site")
    )
    assert "kill rate 50%" in done.stdout, done.stderr


@pytest.mark.long
def test_it_runs_from_any_folder(project, tmp_path):
    (tmp_path / "away").mkdir()
    _, facts = with_json("audit", "--source", project / "mine.py", "--tests", project, *OWN[5:], cwd=tmp_path / "away")
    assert (facts["kill_rate"], facts["invariants"]) == (50, ["test_it.py::test_f"])


@pytest.mark.long
def test_since_keeps_to_what_the_branch_changed(project):
    def git(*words):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
        subprocess.run(["git", *identity, *words], cwd=project, check=True, capture_output=True)

    def chosen():
        _, facts = with_json("audit", "--source", ".", "--tests", ".", "--since", "trunk", cwd=project)
        return sorted({(mutant["file"], mutant["line"]) for mutant in facts["mutants"]}), facts["passed"]

    write_files(project, {"old name.py": SOURCE + "\n\nA = 1\n"})
    for words in (("init", "-b", "trunk"), ("add", "."), ("commit", "-m", "a"), ("branch", "work")):
        git(*words)
    write_files(project, {"mine.py": SOURCE.replace("* 2", "* 3")})
    for words in (("commit", "-am", "on the trunk"), ("checkout", "work")):
        git(*words)
    assert chosen() == ([], True)
    for words in (("mv", "old name.py", "new ü.py"), ("commit", "-m", "renamed")):
        git(*words)
    write_files(
        project,
        {
            "new ü.py": SOURCE + "\n\nA = 2\n",
            "untracked.py": "B = 1",
            "mine.py": "\n" + SOURCE.replace("x + 1", "1 + x"),
        },
    )
    before = contents(project / ".git")
    assert chosen()[0] == [("mine.py", 3), ("new ü.py", 9), ("untracked.py", 1)]
    assert contents(project / ".git") == before


@pytest.mark.long
@pytest.mark.parametrize(
    "subject",
    [
        OWN,
        (
            "audit",
            "--only",
            "threshold-*,forged-odometer,wraps-at-edges,early-stop,stack-is-queue",
            "--examples",
            9,
            "--invariants",
            "odometer",
        ),
    ],
)
def test_merged_shards_give_the_reports_of_the_whole_audit(subject, project):
    whole, facts = with_json(*subject, "--stryker", "whole.json", cwd=project)
    for index in (1, 2, 3):
        harness(*subject, "--shard", f"{index}/3", "--min-kill-rate", 0, "--json", f"{index}.json", cwd=project)
    merged, merged_facts = with_json(
        "audit", "--merge", "3.json", "1.json", "2.json", "--stryker", "s.json", cwd=project
    )
    assert merged.returncode == whole.returncode == 1
    assert merged_facts == facts | {"command": merged_facts["command"]}
    told = merged.stdout.replace(merged_facts["command"], facts["command"])
    assert told == whole.stdout
    assert (project / "s.json").read_text() == (project / "whole.json").read_text()


@pytest.mark.long
def test_a_missing_or_mismatched_shard_is_refused(project):
    def shard(name, part, *words):
        return harness(*OWN, "--shard", part, "--json", name, *words, cwd=project)

    shard("one", "1/2"), shard("two", "2/2"), shard("seeded", "2/2", "--seed", 1)
    assert shard("empty", "9/9").returncode == 0
    harness(*OWN, "--json", "whole", cwd=project)
    write_files(project, {"test_it.py": TEST.replace("== 2", "")})
    shard("weaker", "2/2")
    write_files(project, {"test_it.py": TEST, "mine.py": SOURCE + "# edited"})
    shard("edited", "2/2")
    short = json.loads((project / "two").read_text())
    del short["mutants"][-1], short["shard"]["mutants"][-1]
    write_files(project, {"short": json.dumps(short), "cut": (project / "two").read_text()[:500]})
    for names, phrase in {
        "": "shard 2/2 is missing",
        "one two": "both shard 1/2",
        "seeded": "differ in their options",
        "weaker": "differ in their tests",
        "edited": "differ in their source code",
        "empty": "differ in their number of shards",
        "whole": "of a whole audit",
        "short": "do not hold exactly",
        "cut": "not the whole JSON report",
        "absent": "cannot read absent",
    }.items():
        assert_refused(harness("audit", "--merge", "one", *names.split(), cwd=project), phrase)


@pytest.mark.long
def test_hundreds_of_tests_stay_readable(project):
    tests = "import pytest\nfrom mine import *\n@pytest.mark.parametrize('n', range(300))\n"
    tests += "def test_f(n): assert f(n) == n + 1\n"
    write_files(
        project,
        {"test_it.py": tests + "".join(f"def test_{n}(): g({n})\n" for n in range(200)), "pyproject.toml": EDIT},
    )
    report = harness(*OWN, cwd=project).stdout
    assert len(report.splitlines()) < 70
    assert "Tests that kill nothing (200)" in report
    assert harness(*OWN, "--all", "--full-matrix", cwd=project).stdout.count("test_it.py::") > 500


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.long
def test_a_signal_leaves_their_tree_as_it_was_and_no_process(stop, project, tmp_path):
    mark, scratch = tmp_path / "mark", tmp_path / "scratch"
    scratch.mkdir()
    (project / "link").symlink_to(project / "mine.py")
    spoil = f"open('link', 'a').write('#'); open('made', 'w'); open({str(mark)!r}, 'w')"
    write_files(project, {"test_it.py": f"from mine import f\ndef test():\n    while f(1) != 2: {spoil}"})
    before = contents(project)
    with subprocess.Popen(
        [*COMMAND, *OWN, "--allow-write", mark], cwd=project, env={**os.environ, "TMPDIR": str(scratch)}
    ) as audit:
        while not mark.exists():
            assert audit.poll() is None
            time.sleep(0.01)
        family = psutil.Process(audit.pid).children(recursive=True)
        audit.send_signal(stop)
    alive = psutil.wait_procs(family, timeout=10 if stop == signal.SIGKILL else 0)[1]
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
    assert contents(project) == before
    assert stop == signal.SIGKILL or not list(scratch.iterdir())


def test_a_tree_past_the_limit_is_refused_before_it_is_copied(project, tmp_path):
    with (project / "huge.bin").open("wb") as file:
        file.truncate(copying.MOST_BYTES + 1)
    with pytest.raises(UsageError, match=r"the largest part so far is huge\.bin"):
        copying.copy_project(project, tmp_path / "copy", Globs((), [project]), tmp_path)
    copying.copy_project(project, tmp_path / "copy", Globs(["*.bin"], [project]), tmp_path)
    assert sorted(path.name for path in (tmp_path / "copy").iterdir()) == ["mine.py", "test_it.py"]


@pytest.mark.long
def test_verbose_tells_the_phases_and_explain_what_the_tests_printed(project):
    tests = "from mine import f\ndef test_f():\n    print('got', f(1))\n    while f(1) > 2: pass\n    assert f(1) == 2"
    write_files(project, {"test_it.py": tests})
    done, facts = with_json(*OWN, "--verbose", cwd=project)
    for phase in ("Running the unmutated tests", "Mutants tried: 4", "Survivors confirmed: 2"):
        assert phase in done.stderr
    for mutant, printed in zip(facts["mutants"], ("got 0", "got 3"), strict=False):
        told = harness("explain", mutant["id"], *OWN[1:], cwd=project).stdout
        assert f"Printed by test_it.py::test_f\n  {printed}\n" in told
    assert [mutant["verdict"] for mutant in facts["mutants"][:2]] == ["killed", "hung"]


def test_globs_are_those_of_a_gitignore(tmp_path):
    globs = Globs(["*_pb2.py", "gen/*", "!gen/keep.py", "./top.py", "/only.py"], [tmp_path, tmp_path / "src"])
    names = ("a/b_pb2.py", "gen/x.py", "src/gen/x.py", "top.py", "only.py", "gen/keep.py", "a/gen/x.py", "a/only.py")
    assert [globs.match(tmp_path / name) for name in names] == [True] * 5 + [False] * 3


@pytest.mark.long
def test_what_is_left_out_is_counted_and_its_acceptance_is_needless(project):
    source = "import logging\n__version__ = '1'\n" + SOURCE.replace("return x * 2", "logging.info('g')")
    write_files(project, {"mine.py": source, "made.py": SOURCE, ".gitignore": "made.py"})
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    words = ("audit", "--source", ".", "--tests", "test_it.py")
    _, everything = with_json(*words, "--operators", "all", cwd=project)
    noisy = next(mutant["id"] for mutant in everything["mutants"] if "XXgXX" in mutant["diff"])
    write_files(project, {"pyproject.toml": f'[tool.harness.accepted]\n{noisy} = "only a log"'})
    done, facts = with_json(*words, cwd=project)
    assert (done.returncode, facts["passed_over"]) == (0, ["made.py"])
    assert "made.py" in {mutant["file"] for mutant in everything["mutants"]}
    assert facts["stale_accepted"] == {noisy: "now left out (logging)"}
    assert "8 mutants left out: 5 logging, 2 metadata, 1 with the same compiled code" in done.stdout
    assert_refused(harness(*words, "--operators", "loging", cwd=project), "did you mean 'logging'")
    assert_refused(harness(*words, "--skip-lines", "(", cwd=project), "a regular expression")

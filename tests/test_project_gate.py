"""The audit as a required check: what passes a pull request, and what fails it."""

import json
import os
import re
import subprocess
import tomllib

import pytest

from support import assert_refused, harness, with_json, write_files

SOURCE = "def checked():\n    return 1\n\n\ndef loose(x):\n    if x > 5:\n        return x\n    return x\n"
TESTS = "import mine\ndef test_checked(): assert mine.checked() == 1\ndef test_loose(): mine.loose(1)\n"
SETTINGS = '[tool.harness]\nsource = "mine.py"\noperators = "mutmut"\n'


def git(folder, *words):
    subprocess.run(
        ["git", "-c", "user.name=a", "-c", "user.email=a@b", *words], cwd=folder, check=True, capture_output=True
    )


@pytest.fixture
def project(tmp_path):
    """As CI checks it out, with no local `main`."""
    write_files(tmp_path / "origin", {"mine.py": SOURCE, "test_it.py": TESTS, "pyproject.toml": SETTINGS})
    for words in ("init -b main", "add .", "commit -m first", "clone . ../clone"):
        git(tmp_path / "origin", *words.split())
    git(tmp_path / "clone", "branch", "-m", "work")
    return tmp_path / "clone"


def survivors(facts):
    return [mutant for mutant in facts["mutants"] if mutant["verdict"] == "survived"]


@pytest.mark.long
def test_a_change_with_nothing_to_mutate_passes_if_the_tests_do(project):
    commented = SOURCE.replace("return 1", '"""Says one."""\n    return 1  # always')
    write_files(project, {"README.md": "Docs.", "mine.py": commented})
    done, facts = with_json("audit", "--since", "main", "--markdown", "m.md", "--junit", "j.xml", cwd=project)
    assert (done.returncode, facts["passed"], facts["mutants"]) == (0, True, [])
    assert "pass: the change holds nothing to mutate" in done.stdout
    git(project, "mv", "mine.py", "ours.py")
    assert_refused(harness("audit", "--since", "main", "--source", "ours.py", cwd=project), "No module named", code=3)


def test_a_whole_project_with_no_mutant_still_fails(project):
    assert harness("audit", "--skip-lines", ".", cwd=project).returncode == 1


def listed_lines(project, *options):
    shown = harness("audit", "--list", "--operators", "default", "--since", "main", *options, cwd=project).stdout
    return {int(line) for line in re.findall(r"^mine.py:(\d+)", shown, re.MULTILINE)}


def test_a_local_branch_that_is_behind_does_not_bring_in_other_peoples_code(project):
    git(project, "branch", "main")
    write_files(project.parent / "origin", {"mine.py": f"{SOURCE}def theirs():\n    return 1\n"})
    git(project.parent / "origin", "commit", "-am", "theirs")
    git(project, "pull", "origin", "main")
    write_files(project, {"README.md": "Docs."})
    assert listed_lines(project) == listed_lines(project, "--since", "refs/heads/main") == set()
    assert listed_lines(project, "--since", "main~0") == {10}


def test_a_local_branch_that_is_ahead_counts_from_its_own_end(project):
    write_files(project, {"mine.py": f"{SOURCE}def ours():\n    return 1\n"})
    git(project, "commit", "-am", "ours")
    assert listed_lines(project, "--since", "refs/heads/main") == {10}
    git(project, "branch", "main")
    assert listed_lines(project) == set()


def test_a_fork_goes_by_the_remote_that_its_branch_tracks(project):
    git(project.parent, "clone", "origin", "upstream")
    write_files(project.parent / "upstream", {"mine.py": f"{SOURCE}def theirs():\n    return 1\n"})
    git(project.parent / "upstream", "commit", "-am", "theirs")
    for words in ("branch main", "remote add -f upstream ../upstream", "branch -u upstream/main main"):
        git(project, *words.split())
    git(project, "merge", "upstream/main")
    assert listed_lines(project) == set()


def test_a_name_of_both_a_branch_and_a_tag_is_refused(project):
    for words in ("branch main", "commit --allow-empty -m second", "tag main"):
        git(project, *words.split())
    assert_refused(harness("audit", "--list", "--since", "main", cwd=project), "refs/heads/main or refs/tags/main")


def test_a_sample_cannot_be_a_setting(project):
    write_files(project, {"pyproject.toml": f"{SETTINGS}sample = 4"})
    assert_refused(harness("audit", cwd=project), "could pass by chance")


def test_only_a_shallow_clone_is_told_to_fetch(project):
    def since(name, folder):
        return harness("audit", "--list", "--since", name, cwd=folder)

    assert_refused(done := since("mian", project), "--since mian", "did you mean 'main'?")
    assert "fetch" not in done.stderr
    git(project.parent, "clone", "--depth=1", f"file://{project}", "shallow")
    assert_refused(since("HEAD^", project.parent / "shallow"), "fetch-depth: 0")


@pytest.fixture
def with_submodule(project):
    write_files(library := project.parent / "library", {"lent.py": SOURCE, ".gitignore": "built.py"})
    for words in ("init -b main", "add .", "commit -m first"):
        git(library, *words.split())
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "app/library")
    write_files(project, {"app/own.py": SOURCE, ".gitignore": "_version.py"})
    for words in ("add .", "commit -m second", "branch main"):
        git(project, *words.split())
    write_files(project, dict.fromkeys(("app/_version.py", "app/library/built.py"), SOURCE))
    return project


def listed_places(project, *options, **variables):
    done = harness("audit", "--list", "--source", "app", *options, cwd=project, **variables)
    assert done.returncode == 0, done.stderr
    return set(re.findall(r"^app/(\S+):(\d+)", done.stdout, re.MULTILINE))


@pytest.mark.long
@pytest.mark.parametrize("hash_seed", "123")
def test_each_repository_says_which_of_its_own_files_are_ignored(hash_seed, with_submodule):
    files = {file for file, _ in listed_places(with_submodule, PYTHONHASHSEED=hash_seed)}
    assert files == {"own.py", "library/lent.py"}


@pytest.mark.long
def test_only_the_changed_lines_of_a_submodule_are_new(with_submodule):
    assert listed_places(with_submodule, "--since", "main") == set()
    write_files(with_submodule, {"app/library/lent.py": SOURCE.replace("return 1", "return 2")})
    assert listed_places(with_submodule, "--since", "main") == {("library/lent.py", "2")}
    git(with_submodule / "app/library", "commit", "-am", "second")
    git(with_submodule, "commit", "-am", "third")
    assert listed_places(with_submodule, "--since", "main") == {("library/lent.py", "2")}


def test_a_git_that_fails_is_no_empty_answer(project):
    (project / ".git" / "index").write_text("damaged")
    assert_refused(harness("audit", "--list", cwd=project), "git check-ignore failed", "default,git-ignored")
    assert harness("audit", "--list", "--operators", "default,git-ignored", cwd=project).returncode == 0


@pytest.mark.long
def test_a_sample_is_spread_by_the_seed_and_gives_an_interval(project):
    source = "".join(f"def f{number}():\n    return {[0] * 5}\n" for number in range(4))
    write_files(project, {"mine.py": source, "test_it.py": "import mine\ndef test_it(): assert not any(mine.f0())"})
    done, facts = with_json("audit", "--sample", 4, cwd=project)
    assert [mutant["line"] for mutant in facts["mutants"]] == [2, 4, 6, 8]
    assert (facts["partial"], facts["sampled_from"], facts["kill_rate_interval"]) == (True, 20, [4.6, 69.9])
    assert "the rate of all 20 is 4.6% to 69.9%" in " ".join(done.stdout.split())
    first, again, other = (harness("audit", "--list", "--sample", 4, "--seed", seed, cwd=project) for seed in "001")
    assert first.stdout == again.stdout != other.stdout
    assert all(mutant["id"] in first.stdout for mutant in facts["mutants"])
    _, facts = with_json("audit", "--sample", 20, cwd=project)
    assert (facts["partial"], facts["sampled_from"], facts["kill_rate_interval"]) == (False, None, None)


@pytest.mark.long
def test_each_new_survivor_is_printed_before_the_report(project):
    def told(done):
        return re.findall(r"^survived: mine.py:\d+  (\S+)", done.stderr, re.MULTILINE)

    done, facts = with_json("audit", "--save-baseline", "old.txt", cwd=project)
    assert sorted(told(done)) == sorted(each["id"] for each in survivors(facts)) != []
    write_files(project, {"test_it.py": TESTS.replace(" == 1", "")})
    done, facts = with_json("audit", "--baseline", "old.txt", cwd=project)
    assert told(done) == [each["id"] for each in survivors(facts) if each["new"]] != []


def test_a_mutant_counts_as_changed_if_any_of_its_lines_does(project):
    def condition(*lines):
        write_files(project, {"mine.py": "def f(a, b, c):\n    return (\n        a\n" + "".join(lines) + "    )\n"})

    condition("        and b\n", "        and a.x\n")
    git(project, "commit", "-am", "second")
    git(project, "branch", "main")
    for lines in (["        and b\n", "        and a.x\n", "        and c\n"], ["        and a.x\n"]):
        condition(*lines)
        assert listed_lines(project) >= {2}


@pytest.mark.long
@pytest.mark.parametrize(
    ("change", "is_widened"),
    [
        ({"cases.json": "[]"}, True),
        ({"pyproject.toml": SETTINGS + "[tool.pytest.ini_options]\naddopts = '-k other'"}, True),
        ({"mine.py": SOURCE + "'No doctest.'"}, True),
        ({"new/conftest.py": ""}, True),
        ({"test_it.py": TESTS, "cases.json": "[1]", "old.txt": "# Surviving mutants, format 1."}, False),
    ],
    ids=["data", "settings", "doctest", "new file", "only touched"],
)
def test_with_a_baseline_every_line_is_mutated_where_tests_may_be_weaker(change, is_widened, project):
    write_files(project, {"mine.py": SOURCE + "'>>> checked()'", "cases.json": "[1]"})
    for words in ("add .", "commit -m second", "branch main"):
        git(project, *words.split())
    write_files(project, change)
    for name in change:
        os.utime(project / name, (0, 0))
    assert bool(listed_lines(project, "--baseline", "old.txt")) is is_widened


@pytest.mark.long
def test_branches_that_touch_different_functions_merge_their_baselines(project):
    def save(checked, *options):
        tests = "import mine\n" + "".join(f"def test_{name}(): assert mine.{name}() == 0\n" for name in checked)
        write_files(project, {"test_it.py": tests})
        assert harness("audit", "--save-baseline", "old.txt", *options, cwd=project).returncode == 0
        return (project / "old.txt").read_text()

    write_files(project, {"mine.py": "".join(f"def {name}():\n    return 0\n" for name in "abcde")})
    first = save("cde")
    assert save("cde", "--shard", "1/5") == first
    git(project, "add", ".")
    git(project, "commit", "-m", "base")
    for branch, checked in (("one", "ade"), ("two", "bce")):
        git(project, "checkout", "-fb", branch, "work")
        save(checked)
        git(project, "commit", "-m", branch, "old.txt")
    git(project, "merge", "one")
    assert (project / "old.txt").read_text() == save("abe")
    write_files(project, {"notes.txt": "Not a baseline.\n"})
    assert_refused(harness("audit", "--save-baseline", "notes.txt", cwd=project), "is not overwritten")


@pytest.mark.long
def test_ten_annotations_are_spread_over_the_functions_and_the_rest_are_counted(project):
    source = "def many():\n" + "    yield [0, 0]\n" * 12 + "".join(f"def f{n}():\n    return 0\n" for n in range(3))
    write_files(project, {"mine.py": source, "test_it.py": "import mine\ndef test_it(): list(mine.many())"})
    shown = harness("audit", "--jobs", 2, cwd=project, GITHUB_ACTIONS="true").stdout
    lines = re.findall(r"^::error .*?line=(\d+)", shown, re.MULTILINE)
    assert (list(map(int, lines)), shown.count("one finding with")) == ([15, 17, 19, *range(2, 9)], 7)
    assert "::notice title=More findings::5 more findings" in shown


@pytest.mark.long
def test_gits_environment_does_not_widen_the_change(project):
    write_files(project, {"mine.py": SOURCE.replace("return 1", "return +1")})
    _, facts = with_json("audit", "--since", "main", cwd=project, GIT_DIR="/nowhere")
    assert {mutant["line"] for mutant in facts["mutants"]} == {2}


@pytest.mark.long
def test_only_survivors_that_the_baseline_lacks_fail(project):
    old = survivors(with_json("audit", cwd=project)[1])
    (project / "facts.json").rename(project / "old.json")
    git(project, "mv", "mine.py", "ours.py")
    options = ("audit", "--source", "ours.py", "--baseline", "old.json", "--markdown", "m.md", "--junit", "j.xml")
    write_files(project, {"test_it.py": TESTS.replace("import mine", "import ours as mine")})
    done, facts = with_json(*options, cwd=project)
    assert (done.returncode, [each["new"] for each in survivors(facts)], facts["mended"]) == (0, [False] * len(old), [])
    assert "<failure" not in (project / "j.xml").read_text()
    write_files(project, {"test_it.py": "import ours\ndef test_loose(): ours.loose(1)\n"})
    done, facts = with_json(
        *options, "--since", "main", cwd=project, GITHUB_ACTIONS="true", GITHUB_WORKSPACE=str(project.parent)
    )
    [new] = [each for each in survivors(facts) if each["new"]]
    assert (done.returncode, new["line"]) == (1, 2)
    [annotation] = [line for line in done.stdout.splitlines() if line.startswith(("::error", "::warning"))]
    assert annotation.startswith(f"::error file=clone/ours.py,line=2,title=Mutant {new['id']} survived::")
    assert (project / "m.md").read_text().split("\n\n")[2] == "### 1 new survivor"


@pytest.mark.parametrize(
    ("text", "phrase"), [(None, "make one with --save-baseline"), ("{", "not a baseline or the JSON")]
)
def test_a_bad_baseline_is_refused_before_any_test(text, phrase, project):
    write_files(project, {"test_it.py": "1 / 0", **({"old.json": text} if text else {})})
    assert_refused(harness("audit", "--baseline", "old.json", cwd=project), phrase)


@pytest.mark.long
def test_an_acceptance_keeps_the_files_layout_and_expires_with_its_function(project):
    settings = f"# Ours.\n{SETTINGS}\n[tool.other]\nkey   = 1  # as it was\n".replace("\n", "\r\n").encode()
    write_files(project, {"pyproject.toml": settings})
    [id] = [each["id"] for each in survivors(with_json("audit", cwd=project)[1]) if "x >= 5" in each["diff"]]
    assert_refused(harness("accept", id, " ", cwd=project), "a written reason")
    assert_refused(harness("accept", "loose-0", "why", cwd=project), "loose-0")
    assert harness("accept", id, 'Both "branches"\nreturn x.', cwd=project).returncode == 0
    written = (project / "pyproject.toml").read_bytes()
    assert [line for line in written.splitlines(True) if line in settings.splitlines(True) and line.strip()] == [
        line for line in settings.splitlines(True) if line.strip()
    ]
    assert tomllib.loads(written.decode())["tool"]["harness"]["accepted"][id]["reason"] == 'Both "branches"\nreturn x.'
    write_files(project, {"mine.py": f"# A note.\n{SOURCE}"})
    assert harness("audit", "--only", id, cwd=project).stdout.count("1 accepted") == 1
    write_files(project, {"mine.py": SOURCE.replace("        return x", "        raise ValueError")})
    done, facts = with_json("audit", "--since", "main", "--skip-lines", "^raise", cwd=project)
    assert (done.returncode, [each["id"] for each in survivors(facts)]) == (1, [id])
    assert facts["stale_accepted"][id].startswith("expired: its function has changed")


@pytest.mark.long
def test_arguments_after_two_dashes_go_to_pytest(project):
    _, facts = with_json("audit", cwd=project)
    assert facts["invariants"] == ["test_it.py::test_checked", "test_it.py::test_loose"]
    harness("audit", "--json", "few.json", "--", "-k", "not loose", "-q", "-q", cwd=project)
    facts = json.loads((project / "few.json").read_text())
    assert facts["invariants"] == ["test_it.py::test_checked"]
    assert facts["command"].endswith(" -- -k 'not loose' -q -q")
    write_files(project, {"pyproject.toml": f"{SETTINGS}pytest-args = \"-k 'not loose'\""})
    assert with_json("audit", cwd=project)[1]["invariants"] == facts["invariants"]

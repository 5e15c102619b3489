import json
import re
import subprocess
import sys
from dataclasses import fields

import pytest

from harness.errors import BaselineError, UsageError
from harness.mutants.mutant import Source
from harness.mutants.registry import REGISTRY, reference_source
from harness.options.loading import load_settings, options_of
from harness.options.table import OPTIONS, Role
from harness.project.settings import ProjectSettings
from harness.properties.invariants import INVARIANTS
from harness.reports.files import FORMATS
from harness.sandpile.reference.settings import ReferenceSettings
from support import assert_refused, audit_edits, before_toppling, harness, with_json

WEAK = "stability,conservation,odometer,schedule-agreement"


def test_the_default_audit_passes_in_plain_80_columns_and_leaves_nothing(tmp_path):
    for name in ("model.py", "random.py"):
        (tmp_path / name).write_text("raise SystemExit('not the harness')")
    done = harness("audit", cwd=tmp_path, PYTHONIOENCODING="ascii")
    # On a busy machine it lasts long enough to tell of its progress.
    assert (done.returncode, re.sub(r"[a-z ]+: \d+ of \d+\n", "", done.stderr)) == (0, "")
    lines = done.stdout.splitlines()
    assert "reference stabilizer" in lines[0]
    assert lines[-1].startswith("pass: kill rate 100%")
    assert (max(map(len, lines)) <= 80, len(lines) <= 48) == (True, True)
    screen = lines[-23:]
    for entry in REGISTRY[:6]:
        row = screen[screen.index(f"{entry.id}: {entry.description}") + 1]
        assert re.match(rf"  \[\[.*\]\] +killed by {entry.killed_by[0]}", row)
    killed, crashed = re.search(r"(\d+) killed \+ (\d+) crashed", lines[-1]).groups()
    told = (
        f"{killed} mutants gave a result, and an invariant killed {killed} of those. Not among them: {crashed} crashed"
    )
    assert told in " ".join(screen)
    assert "\\" not in done.stdout
    assert "\x1b" not in done.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.py", "random.py"]


@pytest.mark.long
def test_four_obvious_invariants_miss_three_mutants(tmp_path):
    done, facts = with_json("audit", "--only", "registry,record-*", "--invariants", WEAK, cwd=tmp_path)
    survivors = {each["id"]: each for each in facts["mutants"][: len(REGISTRY)] if each["verdict"] == "survived"}
    assert (done.returncode, facts["passed"], facts["invariants"]) == (1, False, WEAK.split(","))
    assert list(survivors) == ["seeded-tie-corruption", "over-toppling", "stack-is-queue"]
    assert [(each["differs"], each["killed_by"]) for each in survivors.values()] == [(True, [])] * 3
    lines = done.stdout.splitlines()
    assert [(line.split()[0], line.partition("needs ")[2]) for line in lines[3:6]] == [
        ("over-toppling", "least-action"),
        ("seeded-tie-corruption", "seed-independence"),
        ("stack-is-queue", "schedule-order"),
    ]
    assert (len(lines) <= 48, lines[-2]) == (True, f"  harness explain over-toppling --invariants {WEAK}")
    assert facts["findings"][0] == ["over-toppling"]


def test_explain_of_an_invariant_says_what_it_means_and_what_only_it_kills(tmp_path):
    (tmp_path / "harness.toml").write_text("[tool.harness]\nonly = ['stack-is-queue', 'threshold-five', 'early-stop']")
    done = harness("explain", "schedule-order", "--examples", 20, cwd=tmp_path)
    told = " ".join(done.stdout.split())
    assert (done.returncode, INVARIANTS["schedule-order"].meaning in told) == (0, True)
    assert "It kills 2 deliberate mutants threshold-five, stack-is-queue It alone kills 1 mutant stack-is-queue" in told
    assert told.endswith("It kills 2 mutants, and the 12 in use kill 3 between them.")


@pytest.mark.long
def test_the_printed_command_repeats_the_report_whatever_the_jobs_or_profile(tmp_path):
    first = harness("audit", "--only", "registry", "--seed", 5, "--examples", 40, "--jobs", 1, cwd=tmp_path)
    command = next(line for line in first.stdout.splitlines() if "python -m harness audit" in line)
    again = harness(*command.split()[5:], cwd=tmp_path, CI="true", PYTHONHASHSEED="7")
    other = harness("audit", "--only", "registry", "--seed", 6, "--examples", 40, cwd=tmp_path)
    assert first.stdout == again.stdout
    assert first.stdout.split("Repeat with")[0] != other.stdout.split("Repeat with")[0]


@pytest.mark.long
def test_configuration_is_read_and_the_command_line_wins(tmp_path):
    (tmp_path / "pyproject.toml").write_bytes(
        b'\xef\xbb\xbf[tool.harness]\r\nonly = ["early-stop", "stack-is-queue"]\r\n'
        b'invariants = "stability"\r\nmin-kill-rate = 50\r\nexamples = 40\r\n'
    )
    assert harness("audit", cwd=tmp_path).returncode == 0
    assert harness("audit", "--min-kill-rate", 51, cwd=tmp_path).returncode == 1


@pytest.mark.long
@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (["audit", "--invariants", "stabilty"], "did you mean 'stability'"),
        (["audit", "--invariants", ""], "one name or more"),
        (["audit", "--only", "early-stpo"], "did you mean 'early-stop'"),
        (["audit", "--examples", "0"], "--examples must be a whole number from 1"),
        (["audit", "--min-kill-rate", "nan"], "from 0 to 100"),
        (["audit", "--json", "."], "is a folder"),
        (["audit", "--json", "pyproject.toml"], "is an input"),
        (["audit", "--exmples", "3"], "--examples"),
        (["explain", "over-topling"], "did you mean 'over-toppling'"),
        (["explain", "odometr"], "did you mean 'odometer'"),
        (["audit", "--invariants", "never_gains"], "FILE.py:never_gains"),
        (["explain", "registry"], "one mutant's id"),
    ],
)
def test_bad_usage_is_exit_2_with_the_fix(tmp_path, words, phrase):
    assert_refused(harness(*words, cwd=tmp_path), phrase)


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("exmaples = 3", "did you mean 'examples'"),
        ("seed = true", "seed under [tool.harness]"),
        ("seed =", "TOML"),
    ],
)
def test_bad_configuration_is_exit_2_with_the_fix(tmp_path, line, phrase):
    (tmp_path / "pyproject.toml").write_text(f"[tool.harness]\n{line}\n")
    assert_refused(harness("audit", cwd=tmp_path), phrase)


@pytest.mark.parametrize(
    ("edit", "phrase"),
    [
        (REGISTRY[3], "conservation does not hold"),
        (before_toppling("raises", "1 / 0"), "ZeroDivisionError"),
        (before_toppling("loops", "while True: pass"), "budget"),
        (before_toppling("exits", "import os; os._exit(0)"), "exit code 0"),
    ],
)
def test_a_broken_original_is_exit_3_and_judges_nothing(edit, phrase):
    broken = Source("broken.py", edit.apply(reference_source()).text)
    with pytest.raises(BaselineError, match=phrase) as caught:
        audit_edits([], broken)
    assert caught.value.exit_code == 3


@pytest.mark.long
def test_explain_shows_the_diff_the_lattices_and_the_evidence(tmp_path):
    done = harness("explain", "early-stop", cwd=tmp_path)
    assert done.returncode == 0
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert "+ pushed = self.push_unstable(neighbours)" in lines
    assert lines[lines.index("start right heights wrong heights") + 1] == "8 0* 4*"
    assert "wrong: toppling 1 took cell (0, 0) from 8 grains, and set no cell waiting" in lines
    assert "stability queue: cell (0, 0) ends with 4 grains, outside 0-3" in lines


@pytest.mark.long
def test_the_page_has_lattices_for_every_killed_mutant_and_none_is_told_in_raw_tuples(tmp_path):
    _, facts = with_json("audit", "--html", "page.html", cwd=tmp_path)
    assert {"stability", "odometer"} <= set(facts["minimal_set"])
    assert (facts["stale_accepted"], facts["unmutated_functions"], facts["counts"]["accepted"]) == ({}, [], 1)
    assert "stack-is-queue" in facts["sole_kills"]["schedule-order"]
    assert not re.findall(r"Event\(|\(\(\d|\(\d+, \(|,\)", str([each["kills"] for each in facts["mutants"]]))
    data = json.loads(re.search(r'id="data">(.*?)</script>', (tmp_path / "page.html").read_text())[1])
    for mutant in (each for each in data["mutants"] if each["verdict"] == "killed"):
        start = mutant["witness"]["panels"][0][0]
        shape = len(start["rows"]), len(start["rows"][0])
        assert "right heights" in str(mutant["witness"]["panels"]), mutant["id"]
        assert mutant["witness"]["evidence"], mutant["id"]
        assert not re.findall(r"Event\(|\(\(\d|\(\d+, \(|,\)", str(mutant["witness"])), mutant["id"]
        for _, evidence in mutant["witness"]["evidence"]:
            if cell := re.search(r"(?:cell|at) \((\d+), (\d+)\)", evidence):
                assert (int(cell[1]) < shape[0], int(cell[2]) < shape[1]) == (True, True), (mutant["id"], evidence)


def test_help_imports_nothing_heavy(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "harness", "--help"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "hypothesis", "mutmut", "libcst", "pytest", "numba", "psutil"}


def test_every_option_has_a_setting_or_a_report():
    settings = {field.name for kind in (ProjectSettings, ReferenceSettings) for field in fields(kind)}
    no_options = {"reports", "save_baseline", "explains_old"}
    assert {option.field for option in OPTIONS} == {"full_matrix", *FORMATS} | settings - no_options


def test_the_command_line_overrides_the_files_choice_of_first_kills_or_the_matrix(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [load_settings(**given).first_kill for given in ({}, {"source": "a"})] == [False, True]
    assert "--first-kill" in options_of(load_settings(first_kill=True), Role.SELECTION)
    (tmp_path / "pyproject.toml").write_text("[tool.harness]\nsource = 'a'\nfirst-kill = true")
    assert options_of(load_settings(), Role.SELECTION) == []
    assert options_of(load_settings(full_matrix=True), Role.SELECTION) == ["--full-matrix"]
    with pytest.raises(UsageError, match="not both"):
        load_settings(first_kill=True, full_matrix=True)

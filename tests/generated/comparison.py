"""A project's audits set against what plain pytest gives for each of its mutants."""

import ast
import json
import sqlite3
from contextlib import closing

from hypothesis import assume
from plain_pytest import pytest_in, truth

from support import harness, write_files

_MODES = [("--jobs", 1), ("--full-matrix", "--jobs", 2)]


def write_project(folder, files):
    write_files(folder, {name: "" if name.endswith(".db") else text for name, text in files.items()})
    for name in filter(lambda name: name.endswith(".db"), files):
        with closing(sqlite3.connect(folder / name)) as database:
            database.execute(f"PRAGMA user_version = {files[name]}")


def files_of(project, folder):
    """Run a generated project once, to learn what its tests are to expect."""
    write_project(folder / "learning", project.learning())
    (folder / "learnt").write_text("")
    # An edit may leave a project that cannot pass, such as one without tests.
    assume(pytest_in(folder / "learning", []).status == 0)
    values = {}
    for key, value in map(ast.literal_eval, dict.fromkeys((folder / "learnt").read_text().splitlines())):
        values.setdefault(key, []).append(value)
    return project.expecting(values)


def _functions(tests):
    return {test.partition("[")[0] for test in tests}


def _audit(project, *options):
    (file := project.with_name("facts.json")).unlink(missing_ok=True)
    done = harness("audit", "--source", "mine.py", *options, "--json", file, cwd=project)
    return done, json.loads(file.read_text()) if file.exists() else {"mutants": []}


class _Plain:
    """Plain pytest on a project, each run made once."""

    def __init__(self, project):
        self._project, self._found = project, {}

    def run(self, mutant, tests=(), without=()):
        arguments = (*tests, *(word for test in without for word in ("--deselect", test)))
        if (key := (mutant and mutant["diff"], arguments)) not in self._found:
            self._found[key] = truth(self._project, mutant, arguments)
        return self._found[key]

    def fault_in(self, mutant):
        """Return what is wrong with its verdict, if anything."""
        if mutant["verdict"] == "survived":
            return self.run(mutant).status != 0 and f"pytest gives {self.run(mutant)}"
        if (tests := mutant["shown_by"]) is None:
            return "nothing shows it"
        if (found := self.run(None, tests)).status != 0:
            return f"without the edit, pytest gives {found} for {tests}"
        found = self.run(mutant, tests)
        is_killer = mutant["verdict"] != "killed" or found.failed >= _functions(tests[-1:])
        return not (found.status and is_killer) and f"with the edit, pytest gives {found} for {tests}"


def stale_results(versions, options, folder):
    """Audit each version of a project in turn. Yield each way in which the cache changes a verdict."""
    for number, files in enumerate(versions):
        write_project(project := folder / "project", files)
        done, cached = _audit(project, "--jobs", 1, *options, "--cache", folder / "cache")
        again, fresh = _audit(project, "--jobs", 1, *options, "--no-cache") if number else (done, cached)
        assert done.returncode != 4, done.stderr
        if len(cached["mutants"]) != len(fresh["mutants"]):
            yield f"{options}, version {number}: exit {done.returncode} with the cache, and {again.returncode} without"
        for one, other in zip(cached["mutants"], fresh["mutants"], strict=False):
            # A last killer that goes first may fail, although the tests before it would have hidden the mutant.
            is_true_kill = one["shown_by"] is not None and other["verdict"] == "survived"
            if one["verdict"] != other["verdict"] and (not is_true_kill or _Plain(project).fault_in(one)):
                yield f"{options}, version {number}: {one['verdict']}, but afresh {other['verdict']}:\n{one['diff']}"


def _faults_in_matrix(facts, plain, covered_by):
    everything = facts["invariants"]
    dropped = tuple(test for test in everything if test not in facts["minimal_set"])
    if facts["minimal_set"] and plain.run(None, without=dropped).status:
        yield f"the smallest set, {facts['minimal_set']}, fails on the original"
    # Each of these costs two more runs.
    for mutant in [each for each in facts["mutants"] if each["verdict"] != "survived"][:8]:
        if plain.run(mutant, without=dropped).status == 0 and plain.run(mutant).status != 0:
            yield f"the smallest set, {facts['minimal_set']}, misses\n{mutant['diff']}"
        others = tuple(test for test in everything if test not in covered_by[mutant["id"]])
        row = plain.run(mutant, without=others)
        confirmed = _functions(mutant["shown_by"][-1:]) or _functions(mutant["killed_by"][:1])
        differing = (_functions(mutant["killed_by"]) ^ row.failed) - confirmed
        # A test that needs one of the others fails here whatever the code.
        if mutant["verdict"] == "killed" and differing and differing - plain.run(None, without=others).failed:
            yield f"killed by {mutant['killed_by']}, but pytest gives {row} for\n{mutant['diff']}"


def _apart_if_hidden(mutant, facts, plain, project):
    """More than ten survivors share runs, and so may hide each other. docs/verdicts.md says so."""
    if mutant["verdict"] == "survived" and facts["counts"]["survived"] > 10 and plain.fault_in(mutant):
        [mutant] = _audit(project, "--no-cache", "--only", mutant["id"])[1]["mutants"]
    return mutant


def disagreements(files, folder):
    """Yield each way in which an audit of these files says something that plain pytest does not."""
    write_project(project := folder / "project", files)
    plain, verdicts = _Plain(project), []
    for mode in _MODES:
        done, facts = _audit(project, "--no-cache", *mode, "--stryker", folder / "stryker.json")
        if "tests are skipped" in done.stderr:
            return
        if done.returncode not in (0, 1):
            yield f"{mode}: exit {done.returncode}: {done.stderr}"
            return
        judged = [_apart_if_hidden(mutant, facts, plain, project) for mutant in facts["mutants"]]
        verdicts.append([mutant["verdict"] for mutant in judged])
        for mutant in judged:
            if fault := plain.fault_in(mutant):
                yield f"{mode}: {mutant['verdict']}, but {fault} for\n{mutant['diff']}"
        if (
            facts["kill_nothing"] not in ([], facts["invariants"])
            and plain.run(None, without=facts["kill_nothing"]).status
        ):
            yield f"{mode}: the suite fails without {facts['kill_nothing']}"
    if verdicts[0] != verdicts[1]:
        yield f"the verdicts differ: {verdicts}"
    reported = json.loads((folder / "stryker.json").read_text())["files"].values()
    yield from _faults_in_matrix(
        facts, plain, {each["id"]: each["coveredBy"] for file in reported for each in file["mutants"]}
    )

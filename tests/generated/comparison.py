"""A project's audits set against what plain pytest gives for each of its mutants."""

import ast
import json
import sqlite3
from contextlib import closing
from functools import cache

from hypothesis import assume
from plain_pytest import pytest_in, truth

from support import harness, write_files

# Other plugins only make each of the many runs slower.
_NO_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
_MODES = [("--jobs", 1), ("--jobs", 3), ("--first-kill", "--jobs", 1), ("--first-kill", "--jobs", 3)]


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
    assume(pytest_in(folder / "learning", [], environment=_NO_PLUGINS).status == 0)
    values = {}
    for key, value in map(ast.literal_eval, dict.fromkeys((folder / "learnt").read_text().splitlines())):
        values.setdefault(key, []).append(value)
    return project.expecting(values)


def _functions(tests):
    return {test.partition("[")[0] for test in tests}


def _verdict(found):
    return "killed" if found.failed else "crashed" if found.status else "survived"


def _report(project, *options):
    (file := project.with_name("facts.json")).unlink(missing_ok=True)
    done = harness("audit", "--source", "mine.py", "--jobs", 1, *options, "--json", file, cwd=project, **_NO_PLUGINS)
    assert done.returncode != 4, done.stderr
    facts = json.loads(file.read_text()) if file.exists() else {"mutants": []}
    if "--first-kill" in options:
        # A kept killer still fails, but an earlier test may now fail too.
        facts = {
            "mutants": [
                {key: each[key] for key in ("verdict", "reached", "diff", "reused")} for each in facts["mutants"]
            ]
        }
    return [mutant.pop("reused") for mutant in facts["mutants"]], {"exit": done.returncode, **facts}


def stale_results(versions, options, folder):
    """Audit each version of a project in turn. Yield each way in which the cache changes a report."""
    for number, files in enumerate(versions):
        write_project(project := folder / "project", files)
        reused, cached = _report(project, *options, "--cache", folder / "cache")
        fresh = _report(project, *options, "--no-cache")[1] if number else cached
        print(f"Version {number}: {sum(reused)} of {len(reused)} results reused")
        for one, other in (*zip(cached["mutants"], fresh["mutants"], strict=False), (cached, fresh)):
            if differing := {
                key: (one.get(key), other.get(key)) for key in one | other if one.get(key) != other.get(key)
            }:
                yield f"{options}, version {number}: cached and fresh differ in {differing} for\n{one.get('diff')}"


def disagreements(files, folder):
    """Yield each way in which an audit of these files says something that plain pytest does not."""
    write_project(project := folder / "project", files)
    mutants = {}

    @cache
    def plain(mutant_id, dropped=()):
        arguments = [word for test in dropped for word in ("--deselect", test)]
        return truth(project, mutants.get(mutant_id), arguments, environment=_NO_PLUGINS)

    for mode in _MODES:
        words = ("audit", "--source", "mine.py", "--no-cache", *mode, "--json", folder / "facts.json")
        done = harness(*words, cwd=project, **_NO_PLUGINS)
        if "tests are skipped" in done.stderr:
            return
        if done.returncode not in (0, 1):
            yield f"{mode}: exit {done.returncode}: {done.stderr}"
            return
        facts = json.loads((folder / "facts.json").read_text())
        mutants.update({mutant["id"]: mutant for mutant in facts["mutants"]})
        dropped = tuple(test for test in facts["invariants"] if test not in facts["minimal_set"])
        if facts["minimal_set"] and plain(None, dropped).status:
            yield f"{mode}: the smallest set, {facts['minimal_set']}, fails on the original"
        for mutant in facts["mutants"]:
            found, killers = plain(mutant["id"]), _functions(mutant["killed_by"])
            if mutant["verdict"] != _verdict(found):
                yield f"{mode}: {mutant['verdict']}, but pytest gives {found} for\n{mutant['diff']}"
            elif not (killers <= found.failed if "--first-kill" in mode else killers == found.failed):
                yield f"{mode}: killed by {killers}, but pytest gives {found} for\n{mutant['diff']}"
            elif found.status and plain(mutant["id"], dropped).status == 0:
                yield f"{mode}: the smallest set, {facts['minimal_set']}, misses\n{mutant['diff']}"

"""The cache's file: what it keeps, what it drops, and that it never raises."""

import sqlite3
from contextlib import closing
from string import digits

import pytest

from harness.results import cache, digests
from harness.results.cache import FILE_NAME, Cache
from records import record


def versions(folder, key="k", among=("w", "x", "y", "z", "zz")):
    return [(version, value) for version in among for _, value in Cache(folder).get_version([key], version, int)]


def filled(folder, *entries):
    own = Cache(folder)
    for entry in entries:
        own.put(*entry)
    own.save()
    return own


def execute(folder, statement):
    with closing(sqlite3.connect(folder / FILE_NAME)) as database, database:
        database.execute(statement)


def test_a_key_has_versions_and_one_that_is_marked_as_used_stays(tmp_path):
    own = filled(folder := tmp_path / "a" / "b", ("k", "x", 1), ("k", "y", 2), ("k", "y", 3), ("j", "x", 4))
    assert versions(folder) == [("x", 1), ("y", 3)]
    execute(folder, "UPDATE entries SET used = 0")
    own.mark_used([("k", "x")])
    own.save()
    own.prune()
    assert (versions(folder), versions(folder, "j"), own.problem) == ([("x", 1)], [], None)
    assert ((folder / ".gitignore").read_text(), folder.stat().st_mode & 0o777) == ("*\n", 0o700)


def test_a_folder_that_was_there_gets_only_the_file(tmp_path):
    assert filled(tmp_path, ("k", "x", 1)).is_on
    assert [path.name for path in tmp_path.iterdir()] == ["harness-cache.sqlite"]


def test_without_a_folder_nothing_is_kept():
    assert (filled(None, ("k", "x", 1)).is_on, versions(None)) == (False, [])


def test_a_value_that_cannot_be_written_or_read_is_passed_over(tmp_path):
    filled(tmp_path, ("k", "w", 1), ("k", "x", "text"), ("k", "y", 2), ("k", "z", 3), ("k", "zz", "\udc80"))
    execute(tmp_path, "UPDATE entries SET value = iif(version = 'y', x'00', 7), used = 9e9 WHERE version > 'x'")
    assert versions(tmp_path) == [("w", 1)]


def test_a_damaged_file_is_made_anew_and_an_unusable_place_is_named(tmp_path):
    (tmp_path / FILE_NAME).write_text("noise" * 999)
    assert versions(tmp_path) == []
    assert (filled(tmp_path, ("k", "x", 1)).problem, versions(tmp_path)) == (None, [("x", 1)])
    assert filled(tmp_path / FILE_NAME / "in", ("k", "x", 1)).problem.endswith(f"in/{FILE_NAME}: Not a directory")
    (tmp_path / "other" / FILE_NAME).mkdir(parents=True)
    assert filled(tmp_path / "other", ("k", "x", 1)).problem.endswith("unable to open database file")


def test_the_old_the_outnumbered_and_the_excess_are_pruned(tmp_path, monkeypatch):
    own = filled(tmp_path, ("29", "x", 0), ("31", "x", 0), *(("k", str(n), n) for n in range(10)))
    execute(tmp_path, "UPDATE entries SET used = used - 86400 * key - (9 - version)")
    own.prune()
    assert (versions(tmp_path, "29"), versions(tmp_path, "31")) == ([("x", 0)], [])
    assert [value for _, value in versions(tmp_path, among=digits)] == [2, 3, 4, 5, 6, 7, 8, 9]
    monkeypatch.setattr(cache, "_MOST_BYTES", 20)
    own.prune()
    assert versions(tmp_path, among=digits) == [("8", 8), ("9", 9)]


@pytest.mark.parametrize("name", ["BUSY_TIMEOUT", "LOCKED", "READONLY", "FULL", "IOERR_WRITE"])
def test_a_cache_that_is_busy_or_cannot_be_written_is_not_thrown_away(name, tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        error = sqlite3.OperationalError("not now")
        error.sqlite_errorname = f"SQLITE_{name}"
        raise error

    filled(tmp_path, ("k", "x", 1))
    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", refuse)
        assert filled(tmp_path, ("k", "y", 2)).problem.endswith(": not now")
    assert versions(tmp_path) == [("x", 1)]


def test_it_goes_on_after_a_save(tmp_path):
    own = filled(tmp_path, ("k", "x", 1))
    own.put("j", "y", 2)
    own.save()
    assert (versions(tmp_path), versions(tmp_path, "j")) == ([("x", 1)], [("y", 2)])


@pytest.mark.parametrize("folder", ["audit", "mutants", "project/plugin", "results", "runtime"])
def test_a_change_to_our_own_code_changes_its_digest(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(digests, "__file__", str(tmp_path / "results" / "digests.py"))
    before = digests.own_digest.__wrapped__()
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / folder / "new.py").write_text("A = 1")
    assert digests.own_digest.__wrapped__() != before


def test_time_and_reuse_are_no_part_of_what_happened():
    fresh = record("m")
    assert (fresh.seconds, fresh.reused) == (0, False)
    assert fresh == record("m", seconds=2) == record("m", reused=True)


def test_one_version_is_found_by_its_keys_and_reading_makes_no_file(tmp_path):
    cache = Cache(tmp_path / "new")
    assert list(cache.get_version("a", "1", int)) == []
    assert not (tmp_path / "new").exists()
    for key, version, value in (("a", "1", 5), ("a", "2", 6), ("b", "1", 7), ("c", "1", "no number")):
        cache.put(key, version, value)
    cache.save()
    assert list(cache.get_version("bcad", "1", int)) == [("b", 7), ("a", 5)]


def test_a_problem_says_whether_it_came_from_reading_or_writing(tmp_path):
    (tmp_path / "harness-cache.sqlite").mkdir()
    cache = Cache(tmp_path)
    assert list(cache.get_version("a", "1", int)) == []
    assert "could not be read at" in cache.problem
    cache.put("a", "1", 5)
    cache.save()
    assert "could not be written at" in cache.problem


def test_an_empty_file_is_read_as_an_empty_cache_and_left_as_it_is(tmp_path):
    (file := tmp_path / "harness-cache.sqlite").touch()
    assert (versions(tmp_path), file.stat().st_size) == ([], 0)


def test_saving_soon_saves_twice_a_second_at_most(tmp_path, monkeypatch):
    cache, found = Cache(tmp_path), []
    for now, key in ((10, "a"), (10.4, "b"), (10.6, "c")):
        monkeypatch.setattr("time.monotonic", lambda now=now: now)
        cache.put(key, "", 1)
        cache.save_soon()
        found.append("".join(dict(cache.get_version("abc", "", int))))
    assert found == ["a", "a", "abc"]

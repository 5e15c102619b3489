"""What counts as state that a test has left behind."""

import importlib
import sys

import pytest

from harness.project.plugin.interpreter_state import interpreter_state
from harness.project.plugin.object_state import ObjectState
from support import audited, write_files

MODULE = """
    import collections, functools, itertools, mimetypes, random, re, sqlite3, threading, types
    from string import Template
    NUMBER, FLAGS, FIRST, SECOND, NESTED = 1000, {"a": True}, [0], [], ({"k": [[]]},)
    IDS, BUFFER, CHANCE, BOX = itertools.count(), bytearray(1), random.Random(), types.SimpleNamespace(inner=[])
    ORDERED, ITEMS, DATABASE = collections.OrderedDict(a=1, b=2), iter([1, 2]), sqlite3.connect(":memory:")
    DATABASE.execute("create table t (c)")
    class Plain:
        shared = 0
        @classmethod
        def remembers(cls, kept=[]): kept.append(1)
    class Slotted: __slots__ = ("value",)
    PLAIN, SLOTTED = Plain(), Slotted()
    def closure(total=0):
        def add():
            nonlocal total
            total += 1
        return add
    ADD = closure()
    @functools.lru_cache
    def cached(n): return n
    cached(1), cached(2)
    LOCAL, __depth, VIEW = threading.local(), 0, types.MappingProxyType({"k": []})
    LOCAL.value = 0
    class Meta(type):
        def __getattr__(cls, name): raise KeyError(name)
    class Odd(metaclass=Meta):
        __dict__ = property(lambda self: SECOND.append("woken"))
    ODD = Odd()
"""


@pytest.fixture
def watched(tmp_path, monkeypatch):
    write_files(tmp_path, {"watched.py": MODULE, "late.py": ""})
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("watched")
    yield vars(module), ObjectState(str(tmp_path), [module.SECOND])
    module.DATABASE.close()
    module.mimetypes.suffix_map.pop(0, None)
    module.Template.delimiter = "$"
    for name in ("watched", "late"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    "deed",
    [
        *("NUMBER += 1; NUMBER += 1", "NEW = 1", "FLAGS['b'] = FLAGS.pop('a')", "SECOND.append(FIRST.pop())"),
        *("NESTED[0]['k'][0].append(1)", "next(IDS)", "BUFFER[0] = 1", "CHANCE.random()", "BOX.inner.append(1)"),
        *("ORDERED.move_to_end('a')", "DATABASE.execute('insert into t values (1)')", "Plain.shared = 1"),
        *("Plain.remembers()", "PLAIN.value = 1", "SLOTTED.value = 1", "ADD()", "closure.calls = 1", "cached(3)"),
        *("LOCAL.value = 1", "__depth = 1", "VIEW['k'].append(1)", "next(ITEMS)", "ODD.value = 1"),
        *("cached.cache_clear()", "mimetypes.suffix_map[0] = 1", "Template.delimiter = '%'", "__import__('late')"),
    ],
)
def test_a_change_that_the_project_can_reach_is_seen_once(deed, watched):
    names, state = watched
    assert (state.has_changed(), names["SECOND"]) == (False, [])
    exec(deed, names)
    assert (state.has_changed(), state.has_changed()) == (True, False)


@pytest.mark.parametrize("deed", ["FIRST.append(1); FIRST.pop()", "cached(1)", "re.compile('new')", "__note__ = 1"])
def test_what_is_undone_or_only_a_cache_of_pythons_is_no_change(deed, watched):
    names, state = watched
    exec(deed, names)
    assert not state.has_changed()


def test_what_a_change_brings_is_watched_too_and_a_fixtures_value_only_while_it_lasts(watched):
    (names, state), value = watched, []
    names["FIRST"].append(inner := {})
    state.has_changed(), state.watch("fixture", [value])
    assert [(inner.update(a=1), state.has_changed())[1], (value.append(1), state.has_changed())[1]] == [True, True]
    state.forget("fixture"), value.append(2)
    assert not state.has_changed()


@pytest.mark.parametrize(
    ("module", "change", "back"),
    [
        ("gc", "disable()", "enable()"),
        ("decimal", "getcontext().prec += 1", "getcontext().prec -= 1"),
        ("logging", "getLogger('state').setLevel(5)", "getLogger('state').setLevel(0)"),
        ("os", "environ['STATE'] = ''", "environ.pop('STATE')"),
        ("sys", "path.append('')", "path.pop()"),
    ],
)
def test_the_interpreters_own_state_is_seen(module, change, back):
    names, before = {module: importlib.import_module(module)}, interpreter_state()
    exec(f"{module}.{change}", names)
    changed = interpreter_state()
    exec(f"{module}.{back}", names)
    assert changed != before == interpreter_state()


def test_only_tests_that_leave_files_or_state_are_kept_for_later_ones(tmp_path):
    tests = """
        import os, subprocess, tempfile, mine
        def test_own_folder(tmp_path): (tmp_path / "a").write_text("")
        def test_tidy(): tempfile.TemporaryDirectory().cleanup(); open("a", "w").close(); os.remove("a")
        def test_tidy_program(): subprocess.run("touch b; rm b", shell=True)
        def test_file(): open("c", "w").close()
        def test_program(): subprocess.run(["touch", "d"])
        def test_note(request): request.node.parent.note = 1
        def test_kills(): assert not mine.f()
    """
    facts = audited(tmp_path, "def f():\n    return 0\n", tests)
    assert [test.partition("::test_")[2] for test in facts["minimal_set"]] == ["file", "program", "note", "kills"]


@pytest.mark.parametrize(
    ("statement", "is_seen"),
    [
        ("FIRST.append(1)", True),
        ("PLAIN.value = 1", True),
        ("Case.count += 1", True),
        ("Case.rows.append(1)", True),
        ("Case.client = pytest.MonkeyPatch()", False),
        ("PATCH.setenv('A', 'b'); PATCH.undo(); CHANCE.random()", False),
        ("TABLE.add_row('a')", False),
    ],
)
def test_where_libraries_are_trusted_only_the_projects_own_objects_are_watched(statement, is_seen, watched, tmp_path):
    names, _ = watched
    exec("import pytest, rich.table\nclass Case(rich.table.Table): count, rows = 0, []", names)
    exec("PATCH, TABLE = pytest.MonkeyPatch(), rich.table.Table()", names)
    state = ObjectState(str(tmp_path), [], trusts_libraries=True)
    exec(statement, names)
    assert state.has_changed() == is_seen

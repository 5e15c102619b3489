"""Which edits make a test's results doubtful, by what a mutant could come to call."""

import pytest

from harness.project.cache.call_graph import CallGraph
from harness.project.cache.definitions import definitions_of

TARGET = "def target():\n    return 111\n"
METHOD = "    def {}(self):\n        return 111\n"


def is_affected(source, test, loaded=("m.py",)):
    """Whether the test's digest changes with the number 111."""

    def digest(text):
        texts = {"m.py": text, "test_it.py": f"import m\ndef test_it(): {test}\ndef test_other(): m.target()\n"}
        graph = CallGraph(definitions_of(texts, {"test_it.py"}, loaded), {"test_it.py"}, {"m.py"})
        return graph.digest(graph.reach_of_test("test_it.py", ["test_it"], []))

    return digest(source) != digest(source.replace("111", "222"))


@pytest.mark.parametrize(
    ("source", "test"),
    [
        (TARGET + "def f(x):\n    return x and target()", "m.f(0)"),
        (TARGET + "TABLE = {0: target}\ndef f(x):\n    return TABLE[x]", "m.f(0)"),
        (TARGET + "from m import target as other\ndef f():\n    return other", "m.f()"),
        (TARGET + "def f(name):\n    return globals()[name]", "m.f(0)"),
        (TARGET, "getattr(m, NAME)"),
        (TARGET + "register(target)", "pass"),
        ("@app.route\n" + TARGET, "pass"),
        ("def pytest_configure():\n    return 111", "pass"),
        ("class C:\n" + METHOD.format("__len__"), "m.C()"),
        ("class C:\n" + METHOD.format("on_x") + "    def f(self, x): getattr(self, x)", "m.C().f(0)"),
        ("class C(dict):\n" + METHOD.format("popitem"), "m.C()"),
        ("class B:\n    SIZE = 111\nclass C(B): pass", "m.C()"),
        ("class C(models.Model):\n" + METHOD.format("save"), "pass"),
        ("class B:\n    def __init_subclass__(cls): pass\nclass C(B):\n" + METHOD.format("f"), "pass"),
        ("READ_BY_A_LIBRARY = 111\ndef f(): pass", "pass"),
        ('@pytest.fixture(name="low")\n' + TARGET, "request.getfixturevalue('low')"),
        ('""">>> 111"""', "doctest.testmod(m)"),
        ("if LEVEL > 111:\n    def f(): pass", "m.f()"),
    ],
)
def test_an_edit_counts_where_some_path_leads_to_it(source, test):
    assert is_affected(source, test)


@pytest.mark.parametrize(
    ("source", "test"),
    [
        (TARGET + 'def f():\n    """Unlike target."""\n__all__ = ["target"]', "m.f()"),
        ("@functools.cache\n" + TARGET, "pass"),
        ("class C:\n" + METHOD.format("g") + "    def f(self): pass", "m.C().f()"),
        ("class C:\n" + METHOD.format("f") + "class D:\n    def f(self): pass", "m.D().f()"),
        ("LIMIT = 111\ndef f(): pass\ndef g(): return LIMIT", "m.f()"),
        ("__version__ = '111'", "pass"),
        (TARGET + "if __name__ == '__main__':\n    target()", "pass"),
    ],
)
def test_and_not_otherwise(source, test):
    assert not is_affected(source, test)


def test_a_file_that_is_never_loaded_counts_once_it_is_named():
    assert [is_affected("start(111)", test, loaded=()) for test in ("pass", "m.anything")] == [False, True]


@pytest.mark.parametrize(
    ("path", "text", "test"),
    [
        ("test_it.py", "@app.route\n" + TARGET, "pass"),
        ("test_it.py", "old = set_limit(111)", "pass"),
        ("test_other.py", "_old = set_limit(111)", "pass"),
        ("conftest.py", "class Fake:\n" + METHOD.format("read"), "json.load(Fake())"),
        ("site/settings.py", "ZONE = 111\ndef zone(): return ZONE", "pass"),
    ],
)
def test_what_a_library_may_use_counts_outside_the_source_too(path, text, test):
    def digest(text):
        texts, tests = {"test_it.py": "", path: text}, {"test_it.py", "test_other.py"}
        texts["test_it.py"] += f"\ndef test_it(): {test}"
        graph = CallGraph(definitions_of(texts, tests, texts), tests, set())
        return graph.digest(graph.reach_of_test("test_it.py", ["test_it"], []))

    assert digest(text) != digest(text.replace("111", "222"))

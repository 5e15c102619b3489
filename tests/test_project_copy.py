"""What passes under plain pytest passes in the copy, with its links and its compiled modules."""

import os
import shutil
import subprocess
import sysconfig

import pytest

from support import audited, environment_with, packages_of, require, verdicts, with_json, write_files

ZERO = "def f():\n    return 0\n"
EXTENSION = """
    #include <Python.h>
    static PyObject *f(PyObject *self, PyObject *none) { return PyLong_FromLong(0); }
    static PyMethodDef methods[] = {{"f", f, METH_NOARGS, NULL}, {NULL}};
    static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "NAME", NULL, -1, methods};
    PyMODINIT_FUNC PyInit_NAME(void) { return PyModule_Create(&module); }
"""


def test_a_link_keeps_its_text_unless_that_would_lead_back_to_the_original(tmp_path):
    write_files(tmp_path, {"far/data": "far", "deep/near": "near", "deep/project/data/file": "own"})
    project = tmp_path / "deep" / "project"
    kept = {"one": "data/file", "two": "one", "data/near": "../../near", "far": "../../far/data", "none": "../gone"}
    for name, text in (kept | {"whole": project / "mine.py", "around": "../../deep/project/mine.py"}).items():
        (project / name).symlink_to(text)
    tests = f"""
        import os, pathlib, runpy
        def test_it():
            assert {{name: os.readlink(name) for name in {kept}}} == {kept}
            assert [pathlib.Path(name).read_text() for name in ("two", "data/near", "far")] == ["own", "near", "far"]
            assert runpy.run_path("whole")["f"]() * runpy.run_path("around")["f"]() == 0
    """
    assert verdicts(audited(project, ZERO, tests)) == ["killed"]


def build(folder, name):
    """Make a compiled module whose `f` returns 0."""
    require(shutil.which("cc"), "cc")
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / f"{name}{sysconfig.get_config_var('EXT_SUFFIX')}"
    command = ["cc", "-shared", "-fPIC", f"-I{sysconfig.get_path('include')}", "-xc", "-", "-o", file]
    if not os.path.exists(f"{sysconfig.get_path('include')}/Python.h"):
        require(None, "Python.h")
    subprocess.run(command, input=EXTENSION.replace("NAME", name), text=True, check=True)
    return file.name


def test_a_compiled_module_beside_its_source_does_not_hide_the_mutants(tmp_path):
    name = build(tmp_path, "mine")
    facts = audited(tmp_path, ZERO, "import mine\ndef test_it(): assert mine.f() == 0")
    assert (verdicts(facts), (tmp_path / name).exists()) == (["killed"], True)
    assert f"The tests ran without {name}, which would have hidden the source from them" in facts["notes"]


@pytest.mark.long
@pytest.mark.parametrize("package", ["src/shop", "shop"])
def test_an_extension_that_was_built_into_the_environment_is_found(package, tmp_path):
    python, source = environment_with(tmp_path / "theirs"), "from . import _fast\ndef g():\n    return _fast.f() + 1\n"
    build(packages_of(python) / "shop", "_fast")
    write_files(packages_of(python), {"shop/__init__.py": source})
    tests = "import shop\ndef test_it(): assert shop.g() == 1"
    write_files(project := tmp_path / "project", {f"{package}/__init__.py": source, "tests/test_it.py": tests})
    _, facts = with_json("audit", "--source", package, "--python", python, "--operators", "mutmut", cwd=project)
    assert verdicts(facts) == ["killed", "killed"]

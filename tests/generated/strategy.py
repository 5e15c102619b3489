"""A Hypothesis strategy for projects whose tests pass, since they expect what the unmutated code gives."""

import re
from dataclasses import dataclass
from textwrap import indent

from hypothesis import strategies as st

from generated.features import DATA, FEATURES, WIDE

_IMPORTS = "import pathlib, subprocess, sys, time, unittest, pytest, mine\n"
# While a project is first run, this learns the values that its tests will expect.
_LEARNING = "import builtins\nbuiltins.learn = lambda *both: print(both, file=open('../learnt', 'a'), flush=True)\n"
_HEADS = {
    "function": "def test_{name}(request{fixtures}):",
    "method": "class Test{name}:\n    def test_{name}(self, request{fixtures}):",
    "parameters": "@pytest.mark.parametrize('n', mine.SIZES)\ndef test_{name}(n, request{fixtures}):",
    "unittest": "class Test{name}(unittest.TestCase):\n    def test_{name}(self):",
    "property": "from hypothesis import given, settings, strategies as st\n"
    "@settings(deadline=None)\n@given(st.booleans())\ndef test_{name}(b):",
}
_HOOKS = {
    "backwards": "def pytest_collection_modifyitems(items):\n    items.reverse()",
    "forgives": "@pytest.hookimpl(wrapper=True)\ndef pytest_runtest_makereport(item):\n    report = yield\n"
    "    if report.failed and item.name.startswith('test_b'):\n        report.outcome = 'passed'\n    return report",
    "acts": "def pytest_runtest_setup(item):\n    if item.name.startswith('test_c'):\n        {action}",
    "judges": "def pytest_sessionfinish(session):\n    try:\n        {check}\n"
    "    except Exception:\n        session.exitstatus = 1",
}


@dataclass(frozen=True)
class Project:
    """In `files`, each `<<key>>` stands for a comparison of one of the `observations` with what it gave at first."""

    files: dict
    observations: tuple

    def _repr_pretty_(self, printer, cycle):
        """A failure is written to a file, and Hypothesis need not print every version of it too."""
        printer.text("Project(...)")

    def learning(self):
        texts = [f"learn({key}, {each})" for key, each in enumerate(self.observations)]
        files = self._filled(texts)
        return {**files, "conftest.py": files["conftest.py"] + _LEARNING}

    def expecting(self, values):
        return self._filled([f"assert ({each}) in {values.get(key, [])}" for key, each in enumerate(self.observations)])

    def _filled(self, texts):
        files = dict(self.files)
        for key, text in enumerate(texts):
            files = {name: content.replace(f"<<{key}>>", text) for name, content in files.items()}
        return files


def projects():
    return histories(0).map(lambda history: history[0])


@st.composite
def histories(draw, edits):
    """A project, and what it is after each of so many edits."""
    names = draw(st.lists(st.sampled_from(list(FEATURES)), min_size=1, max_size=2, unique=True))
    if edits and (with_data := draw(st.sampled_from([None, *DATA]))) and with_data not in names:
        names.append(with_data)
    data = {path: text for name in names if name in DATA for path, text in DATA[name][0].items()}
    features, observed = [FEATURES[name] for name in names], []
    features += [WIDE] if not edits and draw(st.integers(0, 11)) == 1 else []
    actions = st.sampled_from([each for feature in features for each in feature.actions])
    observations = st.sampled_from([each for feature in features for each in feature.observations])

    def check(expression):
        observed.append(expression)
        return f"<<{len(observed) - 1}>>"

    def fixture(name):
        scope = draw(st.sampled_from(["function", "class", "module", "session"]))
        before = draw(st.just("pass") | actions)
        after = draw(st.just("pass") | actions) if draw(st.booleans()) else check("len(kept)")
        head = f"@pytest.fixture(scope={scope!r}, autouse={draw(st.integers(0, 4)) == 4})\ndef {name}():"
        return f"{head}\n    {before}\n    yield (kept := [{draw(st.just('0') | observations)}])\n    {after}\n"

    def step(kind, used):
        choices = ["check", "check", *(["act"] * 3 if kind != "property" else [])]
        choices += ["subtest"] if kind == "unittest" else []
        choices += ["skip", "xfail", "wait", *(["read", "read", "write"] if used else [])] if kind == "function" else []
        match draw(st.sampled_from(choices)):
            case "check":
                return check(draw(observations))
            case "subtest":
                return f"with self.subTest(): {check(draw(observations))}"
            case "act":
                return draw(actions)
            case "skip":
                return f"if {draw(st.sampled_from(['', 'not ']))}({draw(observations)}): pytest.skip()"
            case "xfail":
                return f"if {draw(st.just('True') | observations)}: request.applymarker(pytest.mark.xfail)"
            case "wait":
                return "time.sleep(0.11)"
            case "read":
                return check(f"list({used[0]})")
        return f"{used[0]}.append({draw(observations)})"

    def test(name, fixtures):
        kinds = [*["function"] * 8, "method", "method", "parameters", "unittest", "unittest", "unittest", "property"]
        kind = draw(st.sampled_from(kinds))
        takes_fixtures = fixtures and kind not in ("unittest", "property")
        used = draw(st.lists(st.sampled_from(fixtures), max_size=1)) if takes_fixtures else []
        steps = [step(kind, used) for _ in range(draw(st.integers(1, 3)))]
        steps += [check("n")] if kind == "parameters" and draw(st.booleans()) else []
        head = _HEADS[kind].format(name=name, fixtures="".join(f", {each}" for each in used))
        return f"{head}\n{indent(chr(10).join(steps), '    ' * (2 if head.startswith('class') else 1))}\n"

    fixtures = ["first", "second"][: draw(st.integers(0, 2))]
    conftest = [fixture(name) for name in fixtures]
    for hook in draw(st.lists(st.sampled_from(list(_HOOKS)), max_size=2, unique=True)):
        conftest.append(_HOOKS[hook].format(action=draw(actions), check=check(draw(observations))) + "\n")
    tests = [test(name, fixtures) for name in "abcdefg"[: draw(st.integers(2, 7))]]
    cut = draw(st.integers(1, len(tests)))
    definitions = [feature.source for feature in features]

    def project():
        sizes = ["SIZES = (1,)"] if any("mine.SIZES" in each for each in tests) else []
        files = {
            "pytest.ini": "",
            "mine.py": "".join(f"{each}\n" for each in (*definitions, *sizes)).replace(
                "  #\n", "  # pragma: no mutate\n"
            ),
            "conftest.py": _IMPORTS + "".join(conftest) if conftest else "",
            "test_1.py": _IMPORTS + "".join(tests[:cut]),
            "test_2.py": _IMPORTS + "".join(tests[cut:]),
            **data,
        }
        return Project(files, tuple(observed))

    def place(items):
        return draw(st.integers(0, len(items) - 1))

    def edit(name):
        kinds = ["add test", "add step", "add step", "rewrite test", "delete test", "move test", "fixture"]
        kinds += ["data"] * 6 * any(name in DATA for name in names)
        at, part = place(tests), place(definitions)
        match draw(st.sampled_from([*kinds, "number", "statement", "statement", "function", "comment"])):
            case "add test":
                tests.insert(at, test(name, fixtures))
            case "add step":
                indentation = re.match(" *", tests[at].splitlines()[-1])[0]
                is_property = "@given" in tests[at]
                tests[at] += f"{indentation}{check(draw(observations)) if is_property else draw(actions)}\n"
            case "rewrite test":
                tests[at] = test(re.search(r"def test_(\w+)", tests[at])[1], fixtures)
            case "delete test" if len(tests) > 1:
                del tests[at]
            case "move test":
                tests.insert(0, tests.pop(at))
            case "fixture" if fixtures:
                conftest[0] = fixture(fixtures[0])
            case "number":
                definitions[part] = re.sub(r"(return|\*|==|\+=|width=) ?\d", r"\g<0>1", definitions[part], count=1)
            case "statement":
                definitions[part] = re.sub(
                    r"\):\n( +)(?!global)", f"):\n\\1{name} = 0  #\n\\1", definitions[part], count=1
                )
            case "data":
                data.update(pair for name in names if name in DATA for pair in DATA[name][1].items())
            case "function":
                definitions.append(f"def {name}():\n    return 5")
            case _:
                definitions[part] = f"# A note.\n{definitions[part]}"
        return project()

    return [project(), *(edit(name) for name in "hijklmnopq"[:edits])]

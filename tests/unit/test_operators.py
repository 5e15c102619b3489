import ast

import libcst
import pytest
from mutmut.mutation.file_mutation import create_mutations
from mutmut.mutation.mutators import mutation_type_names

from harness.mutants import mutmut_adapter
from harness.mutants.choice import MUTMUT_OPERATORS, Choice
from harness.mutants.generator import generate
from harness.mutants.mutant import EditError, Source
from harness.mutants.operators import OPERATORS
from harness.mutants.registry import reference_source

AWKWARD = '''\
"""Text that is hard to splice: parentheses, continuations, statements that span lines, and 🏖."""
LIMIT = (4); NAME = "🏖é" + "x"


class Pile:
\tdef grow(self, by=1):
\t\tself.height = min(
\t\t\t( self.height + by ),
\t\t\tLIMIT,  # the most
\t\t)
\t\tif not (by is  not None) and \\
\t\t\t\tby > 2:
\t\t\treturn (not by) or (lambda: by)
\t\tmatch by:
\t\t\tcase 1:
\t\t\t\treturn f"{by + 1}"
\t\t\tcase _:
\t\t\t\treturn 1 if by in NAME else -2
'''
IDS = """
f-f1a3b8de68 f-1135edc671 f-63538dd8ef f-a8f01b9b20 f-89963c155f f-2a7ad6559e f-9f5a2e4b72 f-08daa96ba9
f-0292eabc45 f-d59280a8ab f-d8f843b203 init-e4447f1f54 init-2f3e0c9ea4
""".split()  # noqa: SIM905


def texts(code, *words, **skips):
    return [mutant.text for mutant in generate(Source("pile.py", code), Choice(words or ["mutmut"], **skips)).mutants]


def ids(code):
    return {mutant.id for mutant in generate(Source("pile.py", code), Choice(["mutmut"])).mutants}


@pytest.mark.parametrize(
    "code", [pytest.param(reference_source().text, marks=pytest.mark.long), AWKWARD], ids=["reference", "awkward"]
)
def test_contract_our_mutants_are_exactly_mutmuts(code):
    ours = texts(code)
    module, mutations, *_ = create_mutations("pile.py", code)
    theirs = [module.deep_replace(each.original_node, each.mutated_node).code for each in mutations]
    assert isinstance(module, libcst.Module)
    assert sorted(ours) == sorted(theirs)
    assert len(ours) > 30
    for text in ours:
        ast.parse(text)


def test_constants_and_decorated_functions_are_mutated_but_not_decorators():
    code = "LIMIT = 4\n@cache(2)\ndef f(x):\n    return x + 7\n"
    expected = [("= 4", "= None"), ("= 4", "= 5"), ("x + 7", "x - 7"), ("x + 7", "x + 8")]
    assert texts(code) == [code.replace(old, new) for old, new in expected]


def test_pragmas_leave_code_out():
    assert texts("A = 1  # pragma: no mutate\n@cache\ndef f():  # pragma: no mutate block\n    return 1\n") == []


def test_ids_last_through_edits_elsewhere():
    code = "def f(x):\n    return x + 1\n"
    assert ids(code) < ids("B = 2\n\n\ndef f(x):\n    # why\n    y = 3\n    if y:\n        return x + 1\n")


def test_twins_get_different_ids_and_a_new_twin_takes_over_none():
    one, two = (ids("def f(x):\n" + "    x += 1\n" * count) for count in (1, 2))
    assert (len(one), len(two)) == (3, 6)
    assert not one & two


def test_functions_without_mutants_are_named():
    code = "class A:\n    def same(self, x):\n        return x\n    def more(self, x):\n        return x + 1\n"
    assert generate(Source("a.py", code), Choice(["mutmut"])).unmutated == ("a.py:A.same",)


def test_a_mutant_says_where_it_is_from():
    [mutant] = generate(
        Source("a.py", "def f():\n    def _inner_():\n        if A:\n            return 1\n"), Choice(["mutmut"])
    ).mutants
    assert (mutant.id.partition("-")[0], mutant.origin, mutant.description) == ("inner", "generated", "number")


def test_a_syntax_error_is_named():
    with pytest.raises(EditError, match=r"cannot mutate a\.py"):
        generate(Source("a.py", "def f(:\n"))


def test_the_folders_own_mutmut_settings_do_not_thin_the_mutants(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text('[tool.mutmut]\nsource_paths=["x"]\ndisable_mutation_types=["number"]')
    monkeypatch.chdir(tmp_path)
    mutmut_adapter._configure.cache_clear()
    assert len(texts("A = 1")) == 2


def test_ids_are_those_that_0_1_0_gave():
    code = "class A:\n    def _f(self, x):\n        x -=  1\n        x -= 1\n        return g(x,\n   2)\nB = 3"
    source = Source("pkg/__init__.py", code)
    assert sorted(mutant.id for mutant in generate(source, Choice(["mutmut"])).mutants) == sorted(IDS)
    assert {mutant.id for mutant in generate(source).mutants} > set(IDS)


def test_an_edit_that_does_not_compile_is_no_mutant():
    assert texts("for x in y:\n    break\n") == []
    assert texts("class A:\n    for x in y:\n        break\n") == []
    assert texts("def f():\n    for x in y:\n        break\n") == ["def f():\n    for x in y:\n        return\n"]


def test_contract_we_know_every_operator_of_mutmuts():
    assert set(MUTMUT_OPERATORS) == mutation_type_names


@pytest.mark.parametrize("operator", OPERATORS, ids=lambda operator: operator.name)
def test_each_operator_makes_its_example(operator):
    assert operator.after in texts(operator.before, operator.name)


def lines(code, *words, **skips):
    """Of each mutant, the lines that the original lacks."""
    return [
        "|".join(line.strip() for line in text.split("\n") if line not in code.split("\n"))
        for text in texts(code, *words, **skips)
    ]


@pytest.mark.parametrize(
    ("operator", "code", "made"),
    [
        (
            "condition.negated",
            "while a < b: c\nx = a if b or c else d",
            ["while not (a < b): c", "x = a if not (b or c) else d"],
        ),
        ("condition.negated", "if not a: b\nif a is b: c\nwhile 1: d", []),
        ("condition.forced", "if a: b\nwhile c: d\nwhile 1: e", ["if True: b", "if False: b", "while False: d"]),
        ("condition.operand", "(a or b) and c < d", ["c < d", "(a or b)", "(b) and c < d", "(a) and c < d"]),
        ("condition.operand", "x = (a or b <\n c)", ["x = ((b <|c))", "x = (a)"]),
        ("statement", "a\nb = c\nb += c\nd[e]: f = g\nh.i: j\ndel k\ndel k, l.m", ["pass"] * 3),
        ("return.value", "def f(): return 1\ndef g(): return\ndef h(): return a", ["def h(): return None"]),
        ("return.value", "def f() -> List[x]: return a", ["def f() -> List[x]: return []"]),
        (
            "return.value",
            "def f() -> bool: return a",
            ["def f() -> bool: return True", "def f() -> bool: return False"],
        ),
        ("return.value", "def f(): return not a or any(b)", ["def f(): return True", "def f(): return False"]),
        ("return.value", "def f(): return a < b or c(d)", ["def f(): return None"]),
        ("return.body", "def f() -> str:\n 'é'\n a\n b", ['return ""']),
        ("return.body", "def f():\n @a\n def g(): yield b", ["return None", "def g(): return; yield"]),
        ("return.body", "def f(): pass\ndef g(): ...\ndef h(): raise NotImplementedError()\ndef i(): 'doc'", []),
        ("return.body", "def f() -> int: raise Other", ["def f() -> int: return 0"]),
        ("block.with", "with a as b, c, d() as e: f\nwith a as (b, c): f", ["if [b := a, e := d()]: f"]),
        ("block.with", "with (\n a,\n b,\n): f", ["if True: f"]),
        ("block.decorator", "@a(\n 1)\n@b.setter\n@final\nclass C: d", [""]),
        (
            "except",
            "try: a()\nexcept B: c\nexcept Exception: d\nexcept: e",
            ["except (): c", "except Exception: c", "except (): d"],
        ),
        ("except.widened", "try: a[b]\nexcept C: d()", []),
        ("call.similar", "a.startswith(b)\nfloor(c)\nall(d)\ne.f()", ["a.endswith(b)", "any(d)"]),
        ("call.swapped", "f(a, b, 1, 2, c.d, e.f)\nmax(a, b)", ["f(b, a, 1, 2, c.d, e.f)", "f(a, b, 1, 2, e.f, c.d)"]),
        ("call.copy", "x = a[:]\nx = copy.deepcopy(b)\nx = list(c.d)", ["x = a", "x = b", "x = c.d"]),
        ("call.copy", "a[:] = b[1:]\nlist(c())\ndict(a, b=c)\nset(*a)\na.copy(b)", []),
        ("call.tidying", "x = abs(a - b) * c\nsorted(a, key=b)\nabs(*a)", ["x = (a - b) * c"]),
        ("number.lowered", "f(0, True, 1e99)\n0 ** a\n1 + b", ["f(-1, True, 1e99)", "(-1) ** a", "0 + b"]),
        ("number.lowered", "len(b[0])\nlen(a[1])\nf(a[0])", ["len(a[0])", "f(a[-1])"]),
        ("number.slice", "a[1:b]", ["a[1:b + 1]", "a[1:b - 1]"]),
        ("string.formatted", "x = rf'''{a}''' 'b'", ["x = rf'''XX{a}''' 'b'"]),
        (
            "string.regex",
            r"re.sub('^(?:[^+]\+)*?', a, b)",
            [r"re.sub('(?:[^+]\+)*?', a, b)", r"re.sub('^(?:[^+]\+)*', a, b)"],
        ),
        ("string.regex", "re.compile(a)\nre.escape('a+')\nre.compile(pattern='a+')", []),
        ("string.wrap", "x = b'a'", ["x = b'XXaXX'"]),
        ("operator", "len(a + b)\ndef __new__(c=-d): pass", ["len(a - b)", "def __new__(c=+d): pass"]),
        ("argument", "len(a)\nisinstance(a, b)", []),
    ],
)
def test_what_an_operator_makes_and_leaves(operator, code, made):
    assert sorted(lines(code, operator)) == sorted(made)


def test_every_function_that_does_something_gets_a_mutant():
    bodies = ("raise Error", "yield from a", "assert a", "return [a, b]", "global c; c = a", "return a", "import b")
    generated = generate(Source("a.py", "".join(f"def f{n}(a):\n    {body}\n" for n, body in enumerate(bodies))))
    assert {mutant.line for mutant in generated.mutants} == set(range(2, 16, 2))
    assert generated.unmutated == ()


def test_a_mutant_keeps_its_id_whichever_operator_makes_it():
    source = Source("a.py", "def f(a):\n    a.go()\n")
    [first], [second], [both] = (generate(source, Choice(words)).mutants for words in (["statement"], ["return"], []))
    assert first == second == both
    assert generate(source, Choice(["number"])).unchosen >= {first.id}

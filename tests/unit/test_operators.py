import pytest

# Loaded once, as the tests are collected, or the audit would load libcst for each mutant.
import harness.mutants.mutmut_adapter  # noqa: F401
from harness.mutants.choice import Choice
from harness.mutants.generator import generate
from harness.mutants.mutant import EditError, Source
from harness.mutants.operators import OPERATORS

IDS = """
f-f1a3b8de68 f-1135edc671 f-63538dd8ef f-a8f01b9b20 f-89963c155f f-2a7ad6559e f-9f5a2e4b72 f-08daa96ba9
f-0292eabc45 f-d59280a8ab f-d8f843b203 init-e4447f1f54 init-2f3e0c9ea4
""".split()  # noqa: SIM905


def texts(code, *words, **skips):
    return [mutant.text for mutant in generate(Source("pile.py", code), Choice(words or ["mutmut"], **skips)).mutants]


def ids(code):
    return {mutant.id for mutant in generate(Source("pile.py", code), Choice(["mutmut"])).mutants}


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


def test_ids_are_those_that_0_1_0_gave():
    code = "class A:\n    def _f(self, x):\n        x -=  1\n        x -= 1\n        return g(x,\n   2)\nB = 3"
    source = Source("pkg/__init__.py", code)
    assert sorted(mutant.id for mutant in generate(source, Choice(["mutmut"])).mutants) == sorted(IDS)
    assert {mutant.id for mutant in generate(source).mutants} > set(IDS)


def test_an_edit_that_does_not_compile_is_no_mutant():
    assert texts("for x in y:\n    break\n") == []
    assert texts("class A:\n    for x in y:\n        break\n") == []
    assert texts("def f():\n    for x in y:\n        break\n") == ["def f():\n    for x in y:\n        return\n"]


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
        ("string.piece", "f'a{b}c{d:{e}}{f}{{}}'", ["f'a{b}XXc{d:{e}}{f}{{}}'", "f'a{b}c{d:{e}}{f}XX{{}}'"]),
        ("string.piece", "(f'{a}'\n'}b')", ["(f'{a}XX'"]),
        ("string.piece", "f'a{b}'", []),
        ("except.widened", "try: a[b]\nexcept C: d()", []),
        ("condition.operand", "a and b and c", ["b and c", "a and c", "a and b"]),
        ("condition.operand", "a or b or c", ["b or c", "a or c", "a or b"]),
        ("condition.filter", "[a for a in b if c]", ["[a for a in b if True]"]),
        ("statement.raise", "raise A", ["pass"]),
        ("statement.await", "async def f(): await a", ["async def f(): pass"]),
        ("statement.assignment", "a = b.c = d", []),
        ("return.value", "def f() -> A: return b", ["def f() -> A: return None"]),
        ("block.with", "a: b\nwith c, d[e:] as f: g[h:]", ["if [f := d[e:]]: g[h:]"]),
        (
            "except.narrowed",
            "try: a\nexcept (B, C, D): e",
            [f"except ({kept},): e" for kept in ("C, D", "B, D", "B, C")],
        ),
        ("except.widened", "try: a()\nexcept BaseException: b", []),
        ("number.slice", "a[b + 1:]", []),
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


def test_the_names_that_the_operators_know():
    opposites = "min max any all startswith endswith floor ceil union intersection issubset issuperset"
    names = f"{opposites} bisect_left bisect_right minimum maximum argmin argmax sin cos".split()
    pairs = list(zip(names[::2], names[1::2], strict=True))
    one_way = [("popleft", "pop"), ("appendleft", "append"), ("fullmatch", "match"), ("strip", "lstrip")]
    for name, other in [*pairs, *(pair[::-1] for pair in pairs), *one_way]:
        assert texts(f"a.{name}()", "call.similar") == [f"a.{other}()"]
    assert texts("max(min(a), any(b))", "call.similar") == [
        "min(min(a), any(b))",
        "max(max(a), any(b))",
        "max(min(a), all(b))",
    ]
    for name in ("copy", "deepcopy", "list", "dict", "set"):
        assert texts(f"b = {name}(a)", "call.copy") == ["b = a"]
    for name in ("abs", "sorted", "reversed", "strip", "lstrip", "rstrip", "lower", "upper", "casefold"):
        assert texts(f"b = a.{name}()", "call.tidying") == ["b = a"]
    for name in ("min", "max", "isinstance", "issubclass", "getattr", "hasattr", "setattr", "super", "map", "filter"):
        assert texts(f"{name}(a, b)", "call.swapped") == []
    for name in ("property", "a.getter", "a.setter", "a.deleter", "staticmethod", "classmethod"):
        assert texts(f"@{name}\ndef f(): a", "block.decorator") == []
    for name in ("isinstance", "bool", "any", "all", "a.startswith", "a.endswith"):
        assert len(texts(f"def f(): return {name}(b)", "return.value")) == 2
    blanks = {"int": "0", "float": "0.0", "str": '""', "bytes": 'b""', "list": "[]", "dict": "{}", "set": "set()"}
    for kind, blank in blanks.items():
        assert texts(f"def f() -> {kind}: return a", "return.value") == [f"def f() -> {kind}: return {blank}"]


def test_each_part_of_a_pattern_that_can_be_loosened():
    looser = {"^": "", "$": "", r"\b": "", r"\A": "", r"\Z": "", "+": "*", "*": "+", "?": "", "+?": "+", "*?": "*"}
    for part, loose in looser.items():
        assert texts(f"re.compile(r'a{part}')", "string.regex") == [f"re.compile(r'a{loose}')"]


@pytest.mark.parametrize(
    ("operator", "comparison"), [("==", 0), ("!=", 0), ("is not", 0), ("in", 0), ("not in", 0), ("<", 1)]
)
def test_a_comparison_is_negated_only_if_mutmut_does_not_do_it(operator, comparison):
    assert len(texts(f"if a {operator} b: c", "condition.negated")) == comparison

"""What is not mutated, and why."""

import pytest

from harness.mutants.choice import Choice
from harness.mutants.generator import generate
from harness.mutants.mutant import EditError, Source


def made(code, *words, **skips):
    return generate(Source("a.py", code), Choice(words, **skips))


def mutated_lines(code, *words, **skips):
    return sorted({mutant.line for mutant in made(code, *words, **skips).mutants})


@pytest.mark.parametrize(
    ("reason", "code"),
    [
        ("docstrings", "'The module.'\nclass A:\n    'The class.'"),
        ("metadata", "__all__ = ['a']\n__all__ += ['b']\n__all__.append('c')\nfor _ in a:\n    __version__: str = '1'"),
        ("metadata", "class A:\n    __slots__ = ('a',)\nf.__doc__ = 'b'"),
        ("typing", "T = TypeVar('T', bound=A)\nB: TypeAlias = A | None\nC = dict[str, 'A']\nD = A | int"),
        ("typing", "import typing as t\nfrom typing import Literal as L\nA = t.Literal[1]\nB = A | L[2]"),
        ("typing", "def f(a: Literal[1]) -> 'A': pass\nb: 'B'"),
        ("typing", "TYPE_CHECKING = False\nif typing.TYPE_CHECKING:\n    a = 1"),
        ("typing", "@overload\ndef f(a=1): ...\n@final\nclass A(Protocol[T]):\n    def g(b=2): ..."),
        ("typing", "class A:\n    @abc.abstractmethod\n    def f(): raise NotImplementedError"),
        (
            "logging",
            "log = logging.getLogger('a')\ndef f():\n    self._LOG.debug('%d', a + 1)\n    warnings.warn('b', c=2)",
        ),
        (
            "migrations",
            "class Migration(migrations.Migration):\n    operations = [migrations.AddField('a', 'b', f(1))]",
        ),
        (
            "migrations",
            "revision = 'b'\ndown_revision: str = 'a'\ndef upgrade():\n    op.drop_table('t')\n"
            "    with op.batch_alter_table('u') as batch_op:\n        batch_op.drop_column('c')",
        ),
        ("descriptions", "class Meta:\n    verbose_name = 'a'\n    verbose_name_plural = _('b')"),
        ("platform", "if sys.version_info < (3, 8):\n    a = 1\nelif os.name == 'java':\n    def f(): return 2"),
        ("platform", "OLD = sys.version_info[0] == 2\nif OLD and a > 1:\n    b = 1"),
        ("platform", "if platform.system().lower().startswith('plan'):\n    a = 1"),
        ("main-guard", "if __name__ == '__main__':\n    main(1)"),
        ("no-cover", "if a:  # pragma: no cover\n    # why\n    b = 1\nc = (2,  # PRAGMA NO COVER\n     3)"),
        ("no-cover", "@a  # pragma: no cover\n# why\n@b\ndef f():\n    return 1"),
    ],
)
def test_noise_gets_no_mutant_until_it_is_brought_back(reason, code):
    generated = made(code)
    assert (generated.mutants, generated.unmutated) == ((), ())
    assert {each.reason for each in generated.left_out} == {reason}
    assert made(code, "all").mutants
    assert reason not in {each.reason for each in made(code, reason).left_out}


@pytest.mark.parametrize(
    "code",
    [
        "class A:\n    __hash__ = None",
        "__getattr__ = f",
        "def f():\n    __a__ = b",
        "a = table[1]",
        "a = b | c",
        "a = list(b)[1]",
        "class A(Protocol):\n    def f(): return 1",
        "math.log(a)",
        "catalog.error(a)",
        "if __name__ == 'a':\n    b",
        "if TYPE_CHECKING:\n    a\nelse:\n    b = 1",
        "if a:  # pragma: no cover\n    pass\nelse:\n    b = 1",
        "# pragma: no cover\nb = 1",
    ],
)
def test_what_only_looks_like_noise_is_mutated(code):
    assert made(code, "mutmut").mutants
    assert {mutant.id for mutant in made(code).mutants} & {mutant.id for mutant in made(code, "mutmut").mutants}


def changes(code, *words):
    return [mutant.replacement for mutant in made(code, *words).mutants]


@pytest.mark.parametrize(
    "code",
    [
        "raise Late('a')",
        "raise Late(text=f'a{b + 1}')",
        "raise Late('a %d' % (b + 1) + 'c' if d else _('e'))",
        "raise Late(b + 'a {}'.format(1))",
        "assert a, 'b'",
        "[ValueError('a')]",
        "class AError:\n    def __init__(self): return super().__init__('a')",
        "def f():\n    text = 'a'\n    text += 'b'\n    log.info(text)\n    raise Late(text)",
        "def f():\n    n = count(1)\n    name = n + 1\n    raise Late(f'a {name}')",
        "def f():\n    text = 'a'\n    text = text[1:]\n    assert b, text",
        "def f():\n    n = a + 1\n    log.info(n)",
        "def _name(): return a + 1\ndef f(): raise Late(f'{self._name()}')",
    ],
)
def test_the_wording_of_an_error_is_not_mutated(code):
    operators = ("string", "argument", "number", "operator", "assignment")
    assert changes(code, *operators) == []
    assert changes(code, *operators, "messages")


@pytest.mark.parametrize(
    "code",
    [
        "raise Late(404)",
        "assert 'a'",
        "class A:\n    def __init__(self): super().__init__('a')",
        "def f():\n    text = 'a'\n    g(text)\n    raise Late(text)",
        "def f():\n    text = 'a'",
        "def f():\n    code = 404\n    raise Late(code)",
        "def f():\n    done = save(1)\n    log.info(done)",
        "def f():\n    global n\n    n = 1\n    log.info(n)",
        "def name(): return 1\ndef f(): raise Late(f'{name()}')",
        "def _name(): return 1\ndef f(): raise Late(f'{_name()}', _name)",
        "def _name(): save(1)\ndef f(): raise Late(f'{_name()}')",
        "def _name(): return 1",
    ],
)
def test_what_else_an_error_holds_is(code):
    assert changes(code, "string", "number")


def test_only_the_type_of_a_cast_is_noise():
    assert changes("cast('A', 1)", "string", "number") == ["2", "0"]
    assert "cast(1)" not in changes("cast('A', 1)")


def test_one_string_gets_one_mutant():
    code = "f('Ab' 'Cd', f'h' 'g')"
    assert changes(code, "string") == ["'XXAbXX'", "'XXgXX'"]
    assert changes("'Ab' + c", "string.upper") == ["'AB'"]
    assert len(changes("'Ab' + c", "string", "same-string")) == len(changes("'Ab' + c", "mutmut")) - 1 == 3


def test_what_compiles_alike_is_one_mutant():
    code = "def f():\n    return\n    a = 1\nclass A:\n    def g(b): b = 2 * 1"
    assert changes(code, "number") == ["3", "2", "1", "0"]
    assert changes("a = 1 * 1", "number") == ["2", "0"]
    assert changes("a = 1 * 1", "number", "same-code") == ["2", "2", "0", "0"]
    assert changes("a = 1 * 1", "mutmut").count("2") == 2
    assert changes("a = 1; b = (1,\n 2); c = 1", "number").count("0") == 3


PRAGMAS = """\
a = (1,  # pragma: no mutate
     2)
b = (3,
     4)  # noqa: E501  pragma: no mutate
if c > 5:  # pragma: no mutate
    d = 6
def f():  # pragma: no mutate block
    e = 8
# pragma: no mutate start
g = 10
# pragma: no mutate end
h = "# pragma: no mutate"
def i():
    j = 14
    # pragma: no mutate block
    k = 16
    l = 17
m = 18
"""


@pytest.mark.parametrize("words", [(), ("mutmut",), ("all",)])
def test_a_pragma_covers_its_whole_statement_or_block(words):
    assert mutated_lines(PRAGMAS, *words) == [6, 12, 14, 18]
    assert "pragma" in {each.reason for each in made(PRAGMAS).left_out}


def test_a_pragma_that_is_never_closed_is_an_error():
    with pytest.raises(EditError, match=r"cannot mutate a\.py: Missing no mutate end .* a\.py:1"):
        made("# pragma: no mutate start\na = 1\n")


def test_settings_skip_calls_and_lines():
    code = "stats.count('a', 1)\nb = (2,\n     DEBUG)\nc = stats.level(3) + 4\n# DEBUG\n"
    skipping = made(code, "number", "statement", skip_calls=["stats.*"], skip_lines=[r"DEBUG\)$"])
    assert [mutant.replacement for mutant in skipping.mutants] == ["5", "3"]
    assert {each.reason for each in skipping.left_out} == {"skipped"}


@pytest.mark.parametrize(
    ("code", "kept"),
    [
        ("a = models.CharField('NO', help_text=_('NO'), default='yes')", {"yes"}),
        ("a = models.OneToOneField('yes', verbose_name='NO')", {"yes"}),
        ("a = forms.RegexField('yes', label='NO')", {"yes"}),
        ("a: int = Field(description='NO', examples=['NO'], alias='yes')", {"yes"}),
        ("def app():\n    @router.get('yes', summary='NO', tags=['NO'])\n    def f(q=g('too')): pass", {"yes", "too"}),
        ("def f(q=Query(title='NO')):\n    return Field(title='yes')", {"yes"}),
        ("a = Item(description='yes')\n@mark('NO')\n@permission_required('too')\ndef f(): pass", {"yes", "too"}),
        ("def f(q: Annotated['NO', Query(alias='yes', title='NO'), Doc('NO')]): pass", {"yes"}),
        ("a = Field(description=load('yes'))", {"yes"}),
        ("class Word:\n    verbose_name = 'yes'", {"yes"}),
        (
            "def fill(): go('yes')\nclass Migration(migrations.Migration):\n"
            "    operations = [migrations.AddField('NO'), migrations.RunSQL('too')]",
            {"yes", "too"},
        ),
        ("down_revision = 'NO'\ndef upgrade():\n    op.drop_table('NO')\n    op.execute('yes')", {"yes"}),
        ("def upgrade():\n    op.drop_table('yes')", {"yes"}),
    ],
)
def test_of_declarations_only_what_describes_or_was_generated_is_left_out(code, kept):
    assert {each.diff().split("XX")[1] for each in made(code, "string.wrap").mutants} == kept


@pytest.mark.parametrize(
    ("code", "version", "lines"),
    [
        ("if sys.version_info >= (3, 11):\n    a = 1\nelse:\n    a = 2", "3.11.0", [2]),
        ("if sys.version_info >= (3, 11):\n    a = 1\nelse:\n    a = 2", "3.10.12 (main)", [4]),
        ("if sys.hexversion > 0x030B0000 or b:\n    a = 1\nelse:\n    a = 2", "3.11.0", [2]),
        ("if sys.version_info.minor > 10 and b:\n    a = 1\nelse:\n    a = 2", "3.11.0", [1, 2, 4]),
        ("def f(platform):\n    if platform.system() == 'A':\n        return 1", "3.11.0", [2, 3]),
        ("if os.name != 'java':\n    raise a\nb = 1", "3.11.0", [2]),
        ("OLD = sys.version_info < (3,)\nOLD = 1\nif OLD:\n    a = 1", "3.11.0", [2, 3, 4]),
        ("if sys.platform.startswith(os.remove('a')):\n    a = 1", "3.11.0", [1, 2]),
    ],
)
def test_only_what_the_tests_python_cannot_run_is_dead(code, version, lines):
    mutants = generate(Source("a.py", code), python_version=version).mutants
    assert sorted({mutant.line for mutant in mutants}) == lines


def left_out_as_equivalent(code):
    assert not any(each.reason == "equivalent" for each in made(code, "equivalent").left_out)
    edits = (each.mutant.diff(0).rpartition("\n+")[2] for each in made(code).left_out if each.reason == "equivalent")
    return sorted({" ".join(edit.split()) for edit in edits})


@pytest.mark.parametrize(
    ("code", "edits"),
    [
        ("def f():\n    done = False\n    while not done or a: other.done()", ["done = None"]),
        ("class A:\n    def f(self): self.on = None\n    def g(self): return 1 if self.on else 2", None),
        ("def f():\n    done = False\n    if done: return done", []),
        ("def f():\n    done = False\n    if done: print(f'{done}')", []),
        ("def f():\n    n = 0\n    if n: n += 1", []),
        ("def f():\n    global on\n    on = False\n    if on: go()\ndef g(): return on", []),
        ("def f(a, loud=True):\n    if loud: go()\nf(1, loud=False)", ["f(1, loud=None)"]),
        ("def f(a, b=2): pass\nf(1, 2)", ["f(1, )"]),
        ("def f(a=1, b=2): pass\nf(1, 3)\nother.f(1, 2)", []),
        ("class A:\n    def f(self, a, b=1): pass\n    def g(self):\n        self.f(2, 1)", ["self.f(2, )"]),
        ("a = b.get(c, None)", ["a = b.get(c, )"]),
        ("a = b.pop(c, None)", []),
        ("a = range(0, b)", ["a = range(b)"]),
        ("a = b.rstrip(b'=')", ["a = b.rstrip(b'XX=XX')"]),
        ("a = b if b < c else c", ["a = b if b <= c else c"]),
        ("if a > top:\n    a = top", ["if a >= top:"]),
        ("if a > top:\n    b = top", []),
        ("a = top if b.pop() > top else b.pop()", []),
        ("def g(a, b=2): pass\ndef f(g): return g(1, 2)", []),
        ("def f():\n    done = False\n    if not done: return locals()", []),
        ("def f():\n    if a < 0:\n        return -a\n    return a", ["if a <= 0:"]),
        ("def f():\n    if a < 1:\n        return -a\n    return a", []),
    ],
)
def test_edits_that_are_seen_to_change_nothing_are_left_out(code, edits):
    assert left_out_as_equivalent(code) == (['def f(self): self.on = ""'] if edits is None else edits)


def test_an_except_is_widened_only_on_request():
    code = "try: go()\nexcept A: pass"
    found = ({each.description for each in made(code, *words).mutants} for words in ((), ("except",), ("all",)))
    assert ["except.widened" in each for each in found] == [False, True, True]

"""A source's generated mutants: mutmut's and ours, each with its id, without the noise."""

import ast
import sys
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

from harness.mutants.bytecode import UNCHANGED, Bytecode
from harness.mutants.choice import Choice
from harness.mutants.compiler import Compiler, compiler_of
from harness.mutants.equivalents import equivalent_changes
from harness.mutants.ids import ids_of
from harness.mutants.mutant import Mutant, Origin, Source
from harness.mutants.narrowing import emptied, untouched_functions
from harness.mutants.noise import Noise
from harness.mutants.operators import own_changes
from harness.mutants.sieve import Sieve
from harness.mutants.syntax import Change, Function, Syntax, is_placeholder, lines_of, named_functions, statements_of

_RESPELLING_A_STRING = {"string.wrap", "string.lower", "string.upper", "string.formatted"}


class LeftOut(NamedTuple):
    mutant: Mutant
    reason: str


@dataclass(frozen=True)
class Generated:
    """`unmutated` names the functions that got no mutant, of which an audit therefore says nothing.

    `unchosen` holds the ids of the mutants that other operators would make.
    """

    mutants: tuple[Mutant, ...]
    left_out: tuple[LeftOut, ...]
    unchosen: frozenset[str]
    unmutated: tuple[str, ...]


class _Candidate(NamedTuple):
    """`is_mutmuts` says that mutmut's own rules let it through."""

    mutant: Mutant
    is_mutmuts: bool

    @property
    def change(self) -> Change:
        return Change(self.mutant.start, self.mutant.end, self.mutant.replacement)


def _candidates(syntax: Syntax, untouched: Sequence[Function]) -> Iterator[_Candidate]:
    """mutmut's come first and are named apart, so that no other operator can rename or replace one."""
    # mutmut and libcst take longer to import than the rest of the audit does.
    from harness.mutants.mutmut_adapter import mutmut_changes

    source = syntax.source
    owners = {
        line: name for name, node in named_functions(syntax) for line in range(node.lineno, (node.end_lineno or 0) + 1)
    }
    mutmuts, beyond = mutmut_changes(emptied(syntax, untouched))
    further = {change: operator for operator, change in reversed([*beyond, *own_changes(syntax)])}
    ours = [(further[change], change) for change in reversed(further)]
    for found, salt in ((mutmuts, ()), (ours, ("ours",))):
        names = ids_of([change for _, change in found], source, owners, salt)
        for name, (operator, change) in zip(names, found, strict=True):
            yield _Candidate(Mutant(name, Origin.GENERATED, operator, source, *change), is_mutmuts=not salt)


class _Sifting:
    def __init__(self, syntax: Syntax, choice: Choice, compiler: Compiler, python_version: str) -> None:
        self._choice, self.sieve = choice, Sieve(syntax, choice, python_version)
        self._bytecode = Bytecode(syntax, compiler)
        equivalents = () if choice.brings_back(Noise.EQUIVALENT) else equivalent_changes(syntax)
        self._equivalents = set(map(self._bytecode.key, equivalents)) - {UNCHANGED}
        self.kept: dict[str, Mutant] = {}
        self.left_out: list[LeftOut] = []
        self._first_of_code: dict[object, Mutant] = {}
        self._strings: set[ast.AST | None] = set()

    def _noise(self, candidate: _Candidate) -> Noise | None:
        noise, operator = self.sieve.noise_of(candidate.change), candidate.mutant.description
        if noise or operator not in _RESPELLING_A_STRING or self._choice.brings_back(Noise.SAME_STRING):
            return noise
        string = self.sieve.string_of(candidate.change)
        is_second = string in self._strings and operator not in self._choice.words
        self._strings.add(string)
        return Noise.SAME_STRING if is_second else None

    def add(self, candidate: _Candidate) -> None:
        mutant, choice = candidate.mutant, self._choice
        is_unfiltered = candidate.is_mutmuts and "mutmut" in choice.words
        is_chosen = is_unfiltered or choice.has_operator(mutant.description)
        reason = self.sieve.forbidden(candidate.change) or (None if is_unfiltered else self._noise(candidate))
        if not reason and (is_chosen or not choice.is_only_mutmut):
            code = self._bytecode.key(candidate.change)
            if not code:
                return
            # It goes by the id of the first that compiles alike, whether or not that one's operator is chosen.
            first = self._first_of_code.setdefault(code, mutant)
            if not is_unfiltered and code in self._equivalents:
                reason = Noise.EQUIVALENT
            elif not is_unfiltered and not choice.brings_back(Noise.SAME_CODE):
                if code == UNCHANGED or first.id in self.kept:
                    reason = Noise.SAME_CODE
                else:
                    mutant = first
        if is_chosen and reason:
            self.left_out.append(LeftOut(mutant, reason))
        elif is_chosen:
            self.kept[mutant.id] = mutant


def generate(
    source: Source,
    choice: Choice = Choice(),  # noqa: B008
    python: str = sys.executable,
    python_version: str = sys.version,
    lines: Set[int] | None = None,
) -> Generated:
    """`python` is the one that will run the mutants, and so decides which of them compile, and which alike.

    Given `lines`, it passes over the functions that have none of them.
    """
    syntax = Syntax.of(source)
    untouched = [] if lines is None else untouched_functions(syntax, lines)
    passed_over = {line for function in untouched for line in lines_of(function)}
    candidates = [each for each in _candidates(syntax, untouched) if each.mutant.span[0].line not in passed_over]
    with compiler_of(python) as compiler:
        sifting = _Sifting(syntax, choice, compiler, python_version)
        for candidate in candidates:
            sifting.add(candidate)
    mutated = {mutant.line for mutant in sifting.kept.values()} | passed_over
    unmutated = (
        f"{source.path}:{name}"
        for name, node in named_functions(syntax)
        if mutated.isdisjoint(range(node.lineno, (node.end_lineno or 0) + 1))
        and not is_placeholder(node)
        and not sifting.sieve.noise(syntax.span(statements_of(node)[0], node.body[-1]))
    )
    unchosen = {each.mutant.id for each in candidates if not choice.has_operator(each.mutant.description)}
    return Generated(
        tuple(sorted(sifting.kept.values(), key=lambda mutant: mutant.line)),
        tuple(sifting.left_out),
        frozenset(unchosen),
        tuple(dict.fromkeys(unmutated)),
    )

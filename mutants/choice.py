"""Which mutants are wanted: `--operators`, and the settings that skip code."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.mutants.noise import Noise
from harness.mutants.operators import OPERATORS

MUTMUT_OPERATORS = (
    *("number", "string.wrap", "string.lower", "string.upper", "string.method.swap", "name", "lambda", "keyword"),
    *("assignment", "assignment.augmented", "argument.keyword", "argument.removal", "operator", "operator.unary"),
    *("match", "if_expression"),
)
GIT_IGNORED = "git-ignored"
# Nearly all of its mutants survive, and hardly any of those is worth a test.
_ONLY_ON_REQUEST = ("except.widened",)
_NAMES = (*MUTMUT_OPERATORS, *(operator.name for operator in OPERATORS))
_FAMILIES = tuple(dict.fromkeys(name.partition(".")[0] for name in _NAMES))
_LEFT_OUT = (*map(str, Noise), GIT_IGNORED)
WORDS = tuple(dict.fromkeys(("default", "mutmut", "all", *_FAMILIES, *_NAMES, *_LEFT_OUT)))
"""All that `--operators` takes."""


@dataclass(frozen=True)
class Choice:
    """`words` are those of `--operators`. If they only bring something back, they add to the default."""

    words: Sequence[str] = ()
    skip_calls: Sequence[str] = ()
    skip_lines: Sequence[str] = ()

    @property
    def _has_default(self) -> bool:
        return "default" in self.words or set(self.words) <= set(_LEFT_OUT)

    @property
    def is_only_mutmut(self) -> bool:
        return set(self.words) - {GIT_IGNORED} == {"mutmut"}

    def has_operator(self, name: str) -> bool:
        is_named = not {"all", name, name.partition(".")[0]}.isdisjoint(self.words)
        return is_named or (self._has_default and name not in _ONLY_ON_REQUEST)

    def brings_back(self, reason: str) -> bool:
        return reason in self.words or "all" in self.words

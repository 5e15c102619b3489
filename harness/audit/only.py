"""The mutants that `--only` names: by their origin, their id, or a glob of ids."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

from harness.errors import UsageError
from harness.mutants.ids import name_in_id, name_of
from harness.mutants.mutant import Mutant, Origin, Source
from harness.mutants.syntax import Syntax, lines_of, named_functions

_WILDCARD = re.compile(r"[*?[]")
_MOST_NEAREST, _EDIT_WIDTH = 3, 60


def is_glob(word: str) -> bool:
    return bool(_WILDCARD.search(word))


def is_named(mutant: Mutant, word: str) -> bool:
    return word in (mutant.id, mutant.origin) or fnmatchcase(mutant.id, word)


def lines_named(sources: Iterable[Source], words: Sequence[str]) -> dict[Source, set[int]] | None:
    """Return the lines of the functions that these words may name, or None for all. An id starts with such a name.

    Making every mutant of a large project takes far longer than finding these.
    """
    starts = [_WILDCARD.split(word)[0] for word in words if word != Origin.REGISTRY]
    if not words or Origin.GENERATED in words or "" in starts:
        return None

    def may_match(name: str) -> bool:
        return any(start.startswith(f"{name}-") or f"{name}-".startswith(start) for start in starts)

    found = {}
    for source in sources:
        is_of_module = may_match(name_in_id("", source))
        if is_of_module or any(start.partition("-")[0] in source.text for start in starts):
            functions = named_functions(Syntax.of(source))
            lines = {line for name, node in functions if may_match(name_in_id(name, source)) for line in lines_of(node)}
            found.update({source: lines} if lines or is_of_module else {})
    return found


def unknown(word: str, mutants: Sequence[Mutant]) -> UsageError:
    """Return the error for a word that names none of these."""
    functions = {name_of(each.id) for each in mutants if each.origin is Origin.GENERATED}
    if is_glob(word) or word.strip("_") in functions:
        nearest = get_close_matches(word.strip("_*-"), functions, n=1, cutoff=0)
        return UsageError(
            f"no mutant's id matches {word!r}" + "".join(f"; did you mean --only '{name}-*'?" for name in nearest)
        )
    by_id = {each.id: each for each in mutants}
    nearest = get_close_matches(word, [*by_id, *map(str, Origin)], n=_MOST_NEAREST, cutoff=0)
    rows = [f"  {id}  {by_id[id].place}  {by_id[id].on_one_line(_EDIT_WIDTH)}" for id in nearest if id in by_id]
    listing = [" An id changes when its line does. These are the nearest:", *rows] if rows else []
    return UsageError(f"unknown mutant {word!r}; did you mean {nearest[0]!r}?" + "\n".join(listing))

"""Which tests reach a mutant, kept in the cache so that `harness run` need not find that out first."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from harness.mutants.mutant import Mutant
from harness.project.cache_key import digests_in
from harness.project.plugin.node_ids import function_of
from harness.project.workspace.layout import Layout, is_test_by_name
from harness.results.cache import Cache
from harness.results.digests import digest


class Reach:
    """Tests are given as pytest's arguments. `copy` is that of the project, and `options` decide which tests it has."""

    def __init__(self, cache: Cache, layout: Layout, copy: Path, options: object) -> None:
        self._cache, self._layout, self._copy, self._options = cache, layout, copy, options

    @cached_property
    def _files(self) -> dict[str, str]:
        """A digest of each, by its path from where pytest runs."""
        root, start = self._layout.root, self._layout.start
        return {os.path.relpath(root / file, start): each for file, each in (digests_in(self._copy) or {}).items()}

    @cached_property
    def _name_of_files(self) -> str:
        self._cache.put(name := digest(["files", sorted(self._files.items())]), "", self._files)
        return name

    def _name(self, mutant: Mutant) -> str:
        return digest(["reach", mutant.id, mutant.source.path, mutant.replacement, self._options])

    def keep(self, mutant: Mutant, tests: Sequence[str], root: str) -> list[str]:
        """Return them as arguments, without parameters, whose ids may vary. Their ids start from the folder `root`."""
        functions = (function.partition("::") for function in dict.fromkeys(map(function_of, tests)))
        arguments = [os.path.normpath(os.path.join(root, file)) + mark + name for file, mark, name in functions]
        if self._cache.is_on and self._files:
            self._cache.put(self._name(mutant), "", (self._name_of_files, arguments))
        return arguments

    def known(self, mutant: Mutant) -> list[str] | None:
        """Return those that were kept, and the test files that have changed since. None if any other file has."""
        for _, (name, tests) in self._cache.get_version([self._name(mutant)], "", tuple[str, list[str]]):
            for _, then in self._cache.get_version([name], "", dict[str, str]):
                changed = {file for file, _ in then.items() ^ self._files.items()}
                if all(is_test_by_name(Path(file)) and Path(file).name != "conftest.py" for file in changed):
                    unchanged = [test for test in tests if test.partition("::")[0] not in changed]
                    return [*unchanged, *sorted(changed.intersection(self._files))]
        return None

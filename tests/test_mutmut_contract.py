"""mutmut's generator is undocumented, so what we take from it is pinned down here."""

import ast

import libcst
import pytest
from mutmut.mutation.file_mutation import create_mutations
from mutmut.mutation.mutators import mutation_type_names

from harness.mutants import mutmut_adapter
from harness.mutants.choice import MUTMUT_OPERATORS, Choice
from harness.mutants.generator import generate
from harness.mutants.mutant import Source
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


def texts(code):
    return [mutant.text for mutant in generate(Source("pile.py", code), Choice(["mutmut"])).mutants]


@pytest.mark.parametrize("code", [reference_source().text, AWKWARD], ids=["reference", "awkward"])
def test_contract_our_mutants_are_exactly_mutmuts(code):
    ours = texts(code)
    module, mutations, *_ = create_mutations("pile.py", code)
    theirs = [module.deep_replace(each.original_node, each.mutated_node).code for each in mutations]
    assert isinstance(module, libcst.Module)
    assert sorted(ours) == sorted(theirs)
    assert len(ours) > 30
    for text in ours:
        ast.parse(text)


def test_contract_we_know_every_operator_of_mutmuts():
    assert set(MUTMUT_OPERATORS) == mutation_type_names


def test_the_folders_own_mutmut_settings_do_not_thin_the_mutants(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text('[tool.mutmut]\nsource_paths=["x"]\ndisable_mutation_types=["number"]')
    monkeypatch.chdir(tmp_path)
    mutmut_adapter._configure.cache_clear()
    assert len(texts("A = 1")) == 2

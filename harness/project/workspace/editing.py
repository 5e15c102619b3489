"""Edits made in a file's own bytes, so that its encoding and its line endings stay as they are."""

import io
import re
import tokenize
from collections.abc import Sequence

from harness.mutants.mutant import Mutant, Source

_ENDING = re.compile(r"\r\n|\r|\n")
# It never runs, but formatters, linters and type checkers all object to it. Hypothesis draws none of its constants.
_UNTIDY = """
if  not  __name__ :
  import os,sys ;len( 1 ) + ' ' + "{}" ;undefined_name == None
""".format("long " * 50)


def edited(original: bytes, mutants: Sequence[Mutant]) -> bytes:
    """The mutants must not overlap."""
    encoding, _ = tokenize.detect_encoding(io.BytesIO(original).readline)
    text = original.decode(encoding)
    endings = _ENDING.findall(text)
    for mutant in sorted(mutants, key=lambda mutant: -mutant.start):
        first, last = (position.line - 1 for position in mutant.span)
        start, end = mutant.start + endings[:first].count("\r\n"), mutant.end + endings[:last].count("\r\n")
        # Each line keeps its own ending. Further lines end as the one before them does.
        own = endings[first : last + 1] or endings[-1:] or ["\n"]
        *lines, rest = mutant.replacement.split("\n")
        replacement = "".join(line + own[min(index, len(own) - 1)] for index, line in enumerate(lines)) + rest
        text = text[:start] + replacement + text[end:]
    return text.encode(encoding, "backslashreplace")


def reformatted(source: Source) -> str:
    """The same program on the same lines, with a space after each statement and untidy dead code at its end."""
    tokens = tokenize.generate_tokens(io.StringIO(source.text).readline)
    ends = {token.start[0] for token in tokens if token.type == tokenize.NEWLINE}
    lines = source.text.split("\n")
    return "\n".join(f"{line} " if number in ends else line for number, line in enumerate(lines, 1)) + _UNTIDY

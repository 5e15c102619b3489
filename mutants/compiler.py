"""A digest of what a text compiles to. As a script, it answers for another Python, so it imports nothing of ours."""

import hashlib
import json
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType
from typing import NamedTuple


class Compiled(NamedTuple):
    """It has a `digest`, or else an `error`."""

    digest: str
    error: str


Compiler = Callable[[str], Compiled]


def _without_positions(value: object) -> object:
    if isinstance(value, CodeType):
        names = value.co_name, value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars
        handlers = getattr(value, "co_exceptiontable", None)
        return value.co_code, handlers, value.co_flags, names, list(map(_without_positions, value.co_consts))
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value


def compiled_here(text: str) -> Compiled:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            code = compile(text, "<mutant>", "exec", dont_inherit=True, optimize=0)
    except (SyntaxError, ValueError) as error:
        return Compiled("", str(error))
    return Compiled(hashlib.sha256(ascii(_without_positions(code)).encode()).hexdigest(), "")


@contextmanager
def compiler_of(python: str) -> Iterator[Compiler]:
    if python == sys.executable:
        yield compiled_here
        return
    command = [python, "-I", "-S", "-B", __file__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def compiled_there(text: str) -> Compiled:
            assert process.stdin
            assert process.stdout
            print(json.dumps(text), file=process.stdin, flush=True)
            return Compiled(*json.loads(process.stdout.readline()))

        yield compiled_there


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(compiled_here(json.loads(line))), flush=True)

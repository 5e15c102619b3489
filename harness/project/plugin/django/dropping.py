"""A script that drops the test databases of the notes that it is given. It runs no project's code."""

import json
import runpy
import sys
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote


def main(notes: list[Path]) -> None:
    # A script has no package to import it from.
    drop = runpy.run_path(str(Path(__file__).with_name("internals.py")))["drop"]
    databases = {unquote(note.name): json.loads(note.read_bytes()) for note in notes}
    import_module("django.conf").settings.configure(DATABASES={"default": {}, **databases})
    for name in databases:
        drop(import_module("django.db").connections[name], name)


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))

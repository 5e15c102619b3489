"""How many public projects reach verdicts with `harness init` and `harness audit --sample 20`.

Clone those of public_projects.toml into one folder, and give each a `.venv` as its own guide for contributors says.
"""

import argparse
import json
import shlex
import subprocess
import sys
import time
import tomllib
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory


def _harness(folder: Path, name: str, *words: object) -> subprocess.CompletedProcess[str]:
    command = [str(Path(sys.executable).with_name("harness")), name, "--python", ".venv", *map(str, words)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def _verdicts(folder: Path, options: Mapping[str, str]) -> tuple[dict[str, int], str]:
    """Return how many mutants have each verdict, and what the commands said."""
    init = _harness(folder, "init", *shlex.split(options.get("init", "")))
    if init.returncode:
        return {}, init.stderr
    with TemporaryDirectory() as scratch:
        words = ("--sample", 20, "--no-cache", "--json", report := Path(scratch, "audit.json"))
        audit = _harness(folder, "audit", *words, *shlex.split(options.get("audit", "")))
        if audit.returncode not in (0, 1):
            return {}, init.stdout + audit.stderr
        return {name: count for name, count in json.loads(report.read_text())["counts"].items() if count}, init.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="only these")
    parser.add_argument("--verbose", action="store_true", help="show what `init` said even where all went well")
    given, score = parser.parse_args(), 0
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    projects = {repository.partition("/")[2]: options for repository, options in listed.items()}
    for name in (names := given.names or projects):
        folder, began = given.folder / name, time.monotonic()
        before = {file: file.read_bytes() for file in folder.glob("pyproject.toml")}
        try:
            counts, said = _verdicts(folder, projects[name])
        finally:
            for written in ("pyproject.toml", "harness.toml"):
                (folder / written).unlink(missing_ok=True)
            for file, content in before.items():
                file.write_bytes(content)
        score += bool(counts)
        print(f"{name:30}{time.monotonic() - began:5.0f} s  {counts or 'no verdicts'}", flush=True)
        if given.verbose or not counts:
            print(*(f"    {line[:200]}" for line in said.splitlines()[:30]), sep="\n", flush=True)
    print(f"{score} of {len(names)} reach verdicts")


if __name__ == "__main__":
    main()

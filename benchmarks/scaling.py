"""How an audit's time and memory grow with the project: one made-up project beside one ten times its size."""

import argparse
import json
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import Timing, timed

_FUNCTIONS_IN_A_MODULE, _TESTS_OF_A_FUNCTION = 25, 2
_FUNCTION = '''
def fee_{number}(
    amount,
    is_member,
):
    """The fee on an amount.

    Members pay none below a limit,
    and everyone else pays a fixed one.

    Args:
        amount: in cents.
        is_member: whether the payer is one.

    """
    if is_member and amount < {number}:
        return 0

    return amount + 7

'''
_TESTS = """
def test_fee_{number}_for_members():
    assert (module.fee_{number}({number} - 1, True), module.fee_{number}({number}, True)) == (0, {number} + 7)


def test_fee_{number}_for_others():
    assert module.fee_{number}(-1, False) == 6

"""


def write_project(folder: Path, modules: int) -> None:
    """Each module has 500 lines and 50 tests."""
    for name in ("shop", "tests"):
        (folder / name).mkdir(parents=True)
    (folder / "shop" / "__init__.py").touch()
    for module in range(modules):
        numbers = range(module * _FUNCTIONS_IN_A_MODULE + 10, (module + 1) * _FUNCTIONS_IN_A_MODULE + 10)
        (folder / "shop" / f"part_{module}.py").write_text("".join(_FUNCTION.format(number=n) for n in numbers))
        tests = "".join(_TESTS.format(number=number) for number in numbers)
        (folder / "tests" / f"test_part_{module}.py").write_text(f"from shop import part_{module} as module\n{tests}")


def measure(modules: int, options: list[str]) -> Timing:
    """Return the time of the first audit. Two more follow: with nothing changed, and after an edit to one function."""
    with TemporaryDirectory() as scratch:
        write_project(folder := Path(scratch, "project"), modules)
        words = ("--source", "shop", "--tests", "tests", "--json", "../audit.json", "--cache", "../cache", *options)
        audit = partial(timed, "-m", "harness", "audit", *words, cwd=folder, exits=(0, 1))
        timing = audit()
        mutants = len(json.loads(Path(scratch, "audit.json").read_text())["mutants"])
        tests = modules * _FUNCTIONS_IN_A_MODULE * _TESTS_OF_A_FUNCTION
        print(f"{500 * modules:7,} lines {tests:6,} tests {mutants:7,} mutants {timing}", flush=True)
        print(f"{'with nothing changed':>42} {audit()}", flush=True)
        file = folder / "shop" / f"part_{modules // 2}.py"
        file.write_text(file.read_text().replace("amount + 7", "7 + amount", 1))
        print(f"{'after an edit to one function':>42} {audit()}", flush=True)
    return timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to the audit.")
    parser.add_argument("--modules", type=int, default=10, help="of the smaller project")
    known, options = parser.parse_known_args()
    small, large = measure(known.modules, options), measure(10 * known.modules, options)
    print(f"Ten times the mutants and the tests take {large.wall / small.wall:.1f} times as long")


if __name__ == "__main__":
    main()

"""How long the HTML report of a large audit takes to write and to open, beside that of a smaller one."""

import random
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.mutants.mutant import Mutant, Origin, Source
from harness.reports.html.page import render
from harness.results.acceptance import Outcome
from harness.results.audit import Audit
from harness.results.record import Failure, Record, Verdict
from harness.results.scope import Scope
from studio_session import launched

_FUNCTIONS_TO_A_FILE = 250


def made_up_audit(mutants: int, tests: int) -> Audit:
    """One mutant in ten survives. Up to half of the tests kill each of the others, chosen at random."""
    chance, failure = random.Random(0), Failure(Verdict.KILLED, "AssertionError: assert f(1) == 2")
    checks = tuple(f"tests/test_{index // 50}.py::test_{index}" for index in range(tests))
    text = "".join(f"def f{index:03}(x):\n    return x + 1\n\n\n" for index in range(_FUNCTIONS_TO_A_FILE))
    sources = [Source(f"pkg/m{index}.py", text) for index in range(mutants // _FUNCTIONS_TO_A_FILE + 1)]
    outcomes = []
    for index in range(mutants):
        file, function = divmod(index, _FUNCTIONS_TO_A_FILE)
        start = sources[file].line_offsets[4 * function + 2] - 2
        mutant = Mutant(f"f{function}-{index:010}", Origin.GENERATED, "number", sources[file], start, start + 1, "2")
        ran = [checks[each] for each in sorted(chance.sample(range(tests), int((tests / 2) ** chance.random())))]
        failures = dict.fromkeys(ran, failure) if index % 10 else {}
        verdict = Verdict.KILLED if failures else Verdict.SURVIVED
        record = Record(
            mutant_id=mutant.id,
            verdict=verdict,
            tried=len(ran),
            shown_on=len(failures),
            failures=failures,
            ran=tuple(ran),
        )
        outcomes.append(Outcome(mutant, record))
    return Audit(
        scope=Scope("a made-up project", checks, "test", "test", ()),
        outcomes=tuple(outcomes),
        min_kill_rate=100,
        command="",
        stale={},
        unmutated=(),
        left_out={},
        first_kill=False,
        is_selection=False,
        shard=None,
    )


def main() -> None:
    with TemporaryDirectory() as scratch, launched() as browser:
        for mutants, tests in ((1_000, 200), (10_000, 2_000)):
            audit, file = made_up_audit(mutants, tests), Path(scratch, f"{mutants}.html")
            began = time.monotonic()
            file.write_text(render(audit), "utf-8")
            print(f"{mutants:,} by {tests:,}: {file.stat().st_size / 1e6:.1f} MB in {time.monotonic() - began:.1f} s")
            for view, shown in (
                ("overview", ".files td"),
                ("survivors", ".entry"),
                ("source", ".row"),
                ("matrix", ".sheet i"),
                ("worth", "#worth td"),
            ):
                with browser.new_page() as page:
                    began = time.monotonic()
                    page.goto(f"{file.as_uri()}#view={view}")
                    page.locator(shown).first.wait_for()
                    print(f"  {view} opens in {time.monotonic() - began:.2f} s")


if __name__ == "__main__":
    main()

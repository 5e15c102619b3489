"""The Edition view's server side: runs streamed as they go, and finished ones kept for redrawing."""

import asyncio
import json
import threading
from collections.abc import AsyncIterator
from typing import Any

from harness.errors import HarnessError
from harness.reports.study import conclusion, schedule_rows
from harness.sandpile.edition import export, picture, receipt
from harness.sandpile.edition.recipe import Look, Physics
from harness.sandpile.edition.study import Live, Study, conduct
from harness.sandpile.palettes import PALETTES

_RUNS_AT_ONCE = 2
_STUDIES_KEPT = 8
_REPORT_SECONDS = 0.05
_WAITING = {"stage": "Waiting for one of two other runs to end"}
_STOPPED = {"error": "the studio's server was stopped; start it again"}
_RUN_NAMES = {"queue": "Running the queue", "stack": "Running the stack", "reseeded": "Running another seed"}


class _Abandoned(Exception):
    pass


class _Run:
    """Runs in a thread. The stream reads `latest`, so a slow reader costs no memory."""

    def __init__(self, physics: Physics) -> None:
        self.physics = physics
        self.latest: dict[str, Any] = {"stage": "Starting"}
        self.abandoned = threading.Event()

    def _note(self, **latest: object) -> None:
        if self.abandoned.is_set():
            raise _Abandoned
        self.latest = latest

    def _watch(self, live: Live) -> None:
        self._note(stage=_RUN_NAMES[live.run], done=live.topplings, total=live.goal, conservation=str(live.balance))

    def _watch_verifier(self, stage: str, done: int, total: int, /, **details: object) -> None:
        self._note(stage="Verifying", done=done, total=total)

    def __call__(self) -> Study | None:
        try:
            study = conduct(self.physics, self._watch)
            if study.state == "pass":
                # The verifier remembers its replay, so each look of this study is then quick.
                export.files(study, Look(), self._watch_verifier)
        except _Abandoned:
            return None
        return study


def _summary(study: Study) -> dict[str, Any]:
    return {
        "state": study.state,
        "conclusion": conclusion(study, "a cap of"),
        "needed": study.needed,
        "conservation": str(study.balance(study.queue)),
        "schedules": schedule_rows(study),
        "invariants": [(name, finding.state) for name, finding in study.findings.items()],
        "mutants": [(each.id, each.verdict, ", ".join(each.killed_by)) for each in receipt.controls()],
    }


class Editions:
    def __init__(self) -> None:
        self._studies: dict[Physics, Study] = {}
        self._turns = asyncio.Semaphore(_RUNS_AT_ONCE)
        self.is_stopping = False

    def finished(self, physics: Physics) -> Study | None:
        study = self._studies.get(physics)
        return study if study and study.state == "pass" else None

    async def stream(self, physics: Physics) -> AsyncIterator[str]:
        """Lines of JSON: progress, then a summary. Closing the stream stops the run."""
        study = self._studies.pop(physics, None)
        if study is None:
            run = _Run(physics)
            while self._turns.locked():
                yield json.dumps(_WAITING) + "\n"
                await asyncio.sleep(4 * _REPORT_SECONDS)
            async with self._turns:
                running = asyncio.ensure_future(asyncio.to_thread(run))
                try:
                    while not (await asyncio.wait([running], timeout=_REPORT_SECONDS))[0]:
                        if self.is_stopping:
                            yield json.dumps(_STOPPED) + "\n"
                            return
                        yield json.dumps(run.latest) + "\n"
                    study = running.result()
                except HarnessError as error:
                    yield json.dumps({"error": str(error)}) + "\n"
                finally:
                    run.abandoned.set()
        if study:
            self._studies[physics] = study
            if len(self._studies) > _STUDIES_KEPT:
                del self._studies[next(iter(self._studies))]
            yield json.dumps(_summary(study)) + "\n"


def drawing(study: Study, look: Look) -> dict[str, Any]:
    """The verified files, and what the triptych needs."""
    palette = PALETTES[look.palette]
    return {
        "files": {name: content.decode() for name, content in export.files(study, look).items()},
        "recipeId": receipt.recipe_id(study, look),
        "shownCells": (study.physics.size - 2 * look.crop) ** 2,
        "palette": {"ground": palette.ground, "ink": palette.ink, "tones": palette.tones},
        "heights": study.queue.heights,
        "levels": picture.texture_levels(study.queue.odometer, look.scale),
        "topLevel": picture.LEVELS,
        "difference": (study.differences["heights"] + study.differences["odometer"]).tolist(),
        "facts": [
            *(
                (f"{schedule} {name} hash", digest)
                for name in ("heights", "odometer")
                for schedule, result in (("Queue", study.queue), ("Stack", study.stack))
                for digest in [receipt.hashes(result)[name]]
            ),
            *((f"Largest difference in {name}", str(cells.max())) for name, cells in study.differences.items()),
        ],
    }

"""The fast engine, certificate included, beside a plain compiled sweep."""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import plain_sweep
from timing import Timing, timed

import harness
from harness.model.lattice import Lattice


def pile(side: int, grains: int, row: int, column: int) -> Lattice:
    start = np.zeros((side, side), dtype=np.int64)
    start[row, column] = grains
    return start


def seconds(stabilize: Callable[[Lattice], Lattice], start: Lattice) -> tuple[float, Lattice]:
    began = time.perf_counter()
    heights = stabilize(start)
    return time.perf_counter() - began, heights


def without_start_up() -> None:
    print("In one warm process:")
    for name, start in {
        "512x512 filled with 6": np.full((512, 512), 6),
        "512x512 random 0-7": np.random.default_rng(0).integers(0, 8, (512, 512)),
        "16x8192 filled with 6": np.full((16, 8192), 6),
        "512x512, 300,000 off centre": pile(512, 300_000, 100, 170),
    }.items():
        ours, heights = seconds(lambda lattice: harness.stabilize(lattice).heights, start)
        theirs, expected = seconds(plain_sweep.stabilize, start)
        if not np.array_equal(heights, expected):
            raise SystemExit(f"{name}: the results differ")
        print(f"  {name:28} engine {ours:6.3f} s  sweep {theirs:7.3f} s  ratio {theirs / ours:5.1f}")


def whole_processes(folder: Path, start: Lattice) -> tuple[Timing, Timing]:
    np.save(folder / "start.npy", start)
    ours = timed("-m", "harness", "stabilize", "start.npy", "--out", "ours.npy", cwd=folder)
    theirs = timed(plain_sweep.__file__, "start.npy", "theirs.npy", cwd=folder)
    if not np.array_equal(np.load(folder / "ours.npy"), np.load(folder / "theirs.npy")):
        raise SystemExit("the results differ")
    return ours, theirs


def main() -> None:
    small, large = pile(99, 10_000, 49, 49), pile(729, 1_000_000, 364, 364)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        whole_processes(folder, small)  # Fills numba's cache.
        start_up, _ = whole_processes(folder, small)
        ours, theirs = whole_processes(folder, large)
        proof = timed("-m", "harness", "certify", "start.npy", "theirs.npy", cwd=folder)
    harness.stabilize(small)
    plain_sweep.stabilize(small)
    without_start_up()
    print("1,000,000 grains at the centre of 729x729, as whole processes:")
    for name, timing in (("start-up", start_up), ("engine", ours), ("certify", proof), ("sweep", theirs)):
        print(f"  {name:9}{timing}")
    print(f"  memory beyond start-up: {(ours.peak_mib - start_up.peak_mib) * 2**20 / large.size:.0f} bytes a cell")
    print(f"the sweep's time over the engine's: {theirs.wall / ours.wall:.1f}")


if __name__ == "__main__":
    main()

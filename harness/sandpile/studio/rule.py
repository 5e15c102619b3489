"""The Rule view, drawn from what the reference stabilizer really does."""

from harness.model import reference
from harness.model.result import Cell, Result, Rows

_PLACES = {"Interior": (1, 1), "Edge": (0, 1), "Corner": (0, 0)}
_PITCH = 60


def _one_toppling(cell: Cell) -> tuple[Rows, Result]:
    start = tuple(tuple(4 if (row, column) == cell else 0 for column in range(3)) for row in range(3))
    return start, reference.stabilize(start)


def _centre(index: int) -> int:
    return _PITCH * (index + 1) + _PITCH // 2 - 10


def _figure(place: str, cell: Cell) -> str:
    _, result = _one_toppling(cell)
    shapes = [
        f'<rect x="{_centre(column) - 30}" y="{_centre(row) - 30}" width="60" height="60"/>'
        for row in range(3)
        for column in range(3)
    ]
    x, y = _centre(cell[1]), _centre(cell[0])
    shapes.append(f'<text class="pile" x="{x}" y="{y}">4</text>')
    for down, right in ((-1, 0), (0, 1), (1, 0), (0, -1)):
        row, column = cell[0] + down, cell[1] + right
        kind, words = ("sink", "sink") if min(row, column) < 0 else ("given", f"+{result.heights[row][column]}")
        shapes.append(
            f'<path class="arrow {kind}" d="M{x + 14 * right} {y + 14 * down}l{28 * right} {28 * down}" '
            f'marker-end="url(#head-{place})"/>'
            f'<text x="{x + 63 * right}" y="{y + 60 * down}">{words}</text>'
        )
    kept = sum(map(sum, result.heights))
    caption = f"{kept} grains go to neighbours and {result.sink_loss or 'none'} to the sink"
    return (
        f'<figure><svg viewBox="0 0 280 240" role="img" aria-label="{place} toppling: {caption}">'
        f'<marker id="head-{place}" viewBox="0 0 6 6" refX="4" refY="3" markerWidth="4" markerHeight="4" '
        f'orient="auto"><path d="M0 0 6 3 0 6Z"/></marker>{"".join(shapes)}</svg>'
        f"<figcaption><b>{place}.</b> {caption}.</figcaption></figure>"
    )


def _table(caption: str, rows: Rows) -> str:
    body = "".join("<tr>" + "".join(f"<td>{value}</td>" for value in row) + "</tr>" for row in rows)
    return f'<table class="lattice"><caption>{caption}</caption>{body}</table>'


def _example(title: str, cell: Cell) -> str:
    start, result = _one_toppling(cell)
    tables = _table("Start", start) + _table("Final", result.heights) + _table("Topplings", result.odometer)
    balance = f"{sum(map(sum, start))} at the start = {sum(map(sum, result.heights))} final + {result.sink_loss} lost"
    return f'<article><h4>{title}</h4><div class="lattices">{tables}</div><p class="equation">{balance}</p></article>'


def figures() -> str:
    return "".join(_figure(place, cell) for place, cell in _PLACES.items())


def examples() -> str:
    return _example("Four grains in the centre", (1, 1)) + _example("Four grains in a corner", (0, 0))

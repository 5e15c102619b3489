"""An example that shows a fault, laid out for any report to draw."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Panel:
    """A titled table of values, some of them marked as differing."""

    title: str
    rows: tuple[tuple[str, ...], ...]
    marked: frozenset[tuple[int, int]] = frozenset()


@dataclass(frozen=True)
class Witness:
    """Each group of panels belongs side by side. The other pairs each give a check, and a text that belongs to it."""

    example: str
    panels: tuple[tuple[Panel, ...], ...] = ()
    notes: tuple[str, ...] = ()
    evidence: tuple[tuple[str, str], ...] = ()
    messages: tuple[tuple[str, str], ...] = ()
    printed: tuple[tuple[str, str], ...] = ()

    @property
    def has_wrong_cells(self) -> bool:
        return any(panel.marked for panels in self.panels for panel in panels)

    def with_note(self, note: str) -> "Witness":
        return replace(self, notes=(note, *self.notes))

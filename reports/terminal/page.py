"""The few shapes that terminal reports are made of. All text stays text, and all drawing is ASCII."""

import re
import textwrap
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.text import Text

from harness.mutants.change import Change
from harness.reports.wording import printable
from harness.results.record import Panel

Span = str | tuple[str, str]
"""Text, or text with a style."""

_STATE_STYLES = {
    "pass": "green",
    "killed": "green",
    "crashed": "cyan",
    "hung": "cyan",
    "accepted": "yellow",
    "unresolved": "yellow",
    "incomplete": "yellow",
    "blocked": "bold red",
    "survived": "bold red",
    "mismatch": "bold red",
    "error": "bold red",
}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}
_MOST_PANEL_ROWS = 24
_WIDEST_PARAGRAPH = 110
_SHELL_WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|\S)+""")


def _wrapped(words: str, width: int, hanging: int = 0) -> list[str]:
    return textwrap.wrap(
        words, max(width, 20), subsequent_indent=" " * hanging, break_long_words=False, break_on_hyphens=False
    )


def state(word: str) -> tuple[str, str]:
    return word, _STATE_STYLES.get(word, "")


def _text(*spans: Span) -> Text:
    styled = [(span, "") if isinstance(span, str) else span for span in spans]
    return Text.assemble(*((printable(words), style) for words, style in styled))


class Page:
    def __init__(self, console: Console | None = None, *, stderr: bool = False) -> None:
        self.console = console or Console(stderr=stderr, markup=False, emoji=False, highlight=False)
        self.width = min(self.console.width, 140)

    def line(self, *spans: Span) -> None:
        """One line, never broken, so that it can be searched for or pasted."""
        self._print(_text(*spans))

    def _print(self, text: Text) -> None:
        text.rstrip()
        self.console.print(text, soft_wrap=True)

    def heading(self, title: str) -> None:
        self.line()
        self.paragraph(title, style="bold")

    def paragraph(self, words: str, indent: int = 0, style: str = "", hanging: int = 0) -> None:
        for line in _wrapped(words, min(self.width, _WIDEST_PARAGRAPH) - indent, hanging):
            self.line(" " * indent, (line, style))

    def verbatim(self, text: str, indent: int = 2) -> None:
        for line in text.split("\n"):
            self.line(" " * indent, line)

    def _broken(self, text: str, hanging: int) -> list[str]:
        """A terminal would break a long line inside a word. In a file or a pipe it stays whole, to be searched for."""
        return (self.console.is_terminal and _wrapped(text, self.console.width, hanging)) or [text]

    def code(self, text: str, style: str = "") -> None:
        for line in self._broken(text, hanging=8):
            self.line((line, style))

    def entry(self, label: str, words: str, style: str) -> None:
        """A paragraph that begins with a label in this style."""
        first, *rest = _wrapped(f"{label} {words}", self.width, hanging=min(len(label) + 1, 20))
        self.line((first[: len(label)], style), first[len(label) :])
        for line in rest:
            self.line(line)

    def command(self, command: str, style: str = "", label: str = " ") -> None:
        """On a terminal, a long one is continued with backslashes, and so can still be pasted."""
        first, *words = _SHELL_WORD.findall(command) or [""]
        lines = [f"{label} {first}"]
        for word in words:
            if self.console.is_terminal and len(f"{lines[-1]} {word} \\") > self.console.width:
                lines[-1:] = f"{lines[-1]} \\", f"      {word}"
            else:
                lines[-1] += f" {word}"
        for line in lines:
            self.line((line, style))

    def verdict(self, word: str, summary: str) -> None:
        first, *rest = self._broken(f"{word}: {summary}", hanging=2)
        self.line((word, f"bold {state(word)[1]}"), (first.removeprefix(word), "bold"))
        for line in rest:
            self.line((line, "bold"))

    def closing(self, word: str, summary: str) -> None:
        self.line()
        self.verdict(word, summary)

    def table(self, rows: Iterable[Sequence[Span]], header: Sequence[str] = (), right: Sequence[int] = ()) -> None:
        """Aligned columns. The last one wraps; those in `right` are aligned to the right."""
        head = [[(title, "dim") for title in header]] if header else []
        cells = [[_text(cell) for cell in row] for row in (*head, *rows)]
        widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
        last_wraps = len(widths) - 1 not in right
        margin = 2 + sum(width + 2 for width in widths[:-1])
        for row in cells:
            line = Text("  ")
            for index, cell in enumerate(row[:-1] if last_wraps else row):
                cell.align("right" if index in right else "left", widths[index])
                line += cell + "  "
            if last_wraps and margin + row[-1].cell_len <= self.width:
                self._print(line + row[-1])
                continue
            rest = _wrapped(row[-1].plain, self.width - margin) if last_wraps else []
            if any(margin + len(each) > self.width for each in rest):
                self._print(line)
                self.paragraph(row[-1].plain, indent=6)
                continue
            self._print(line + Text(rest[0] if rest else ""))
            for more in rest[1:]:
                self.line(" " * margin, more)

    def diff(self, hunks: str, indent: int = 2) -> None:
        for line in hunks.rstrip().split("\n"):
            self.code(" " * indent + line, _DIFF_STYLES.get(line[:1], ""))

    def change(self, change: Change, indent: int) -> None:
        for sign, part in (("-", change.old), ("+", change.new)):
            for line in (change.before + part + change.after).splitlines():
                self.code(f"{' ' * indent}{sign} {line}", _DIFF_STYLES[sign])

    def panels(self, panels: Sequence[Panel]) -> None:
        """Side by side where they fit. A marked cell carries a star as well as a colour."""
        blocks = [_block(panel, self.width - 4) for panel in panels]
        widths = [max(line.cell_len for line in block) + 3 for block in blocks]
        if len(panels) > 1 and 2 + sum(widths) - 3 > self.width:
            for panel in panels:
                self.panels([panel])
            return
        self.line()
        for index in range(max(map(len, blocks))):
            line = Text("  ")
            for block, width in zip(blocks, widths, strict=True):
                part = block[index].copy() if index < len(block) else Text()
                part.align("left", width)
                line += part
            self._print(line)


def _block(panel: Panel, room: int) -> list[Text]:
    digits = max(len(value) for row in panel.rows for value in row)
    columns = max(room // (digits + 2), 1)
    lines = [_text((panel.title, "dim"))]
    for r, row in enumerate(panel.rows[:_MOST_PANEL_ROWS]):
        cells: list[Span] = [
            (f"{value:>{digits}}* ", "bold red") if (r, c) in panel.marked else f"{value:>{digits}}  "
            for c, value in enumerate(row[:columns])
        ]
        lines.append(_text(*cells))
    if len(panel.rows) > _MOST_PANEL_ROWS or len(panel.rows[0]) > columns:
        lines.append(_text((f"(top left of {len(panel.rows)}x{len(panel.rows[0])})", "dim")))
    return lines

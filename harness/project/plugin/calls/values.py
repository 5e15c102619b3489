"""Values as the code that makes them: literals, and those of the standard library, numpy and pandas."""

import cmath
import math
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from .project import Unwritable

_LONGEST_LITERAL = 240
BRACKETS: dict[type, str] = {list: "[{}]", tuple: "({})", set: "{{{}}}", dict: "{{{}}}"}
_MOST_CELLS, _LONGEST_ELEMENT = 20_000, 2_000
_BY_REPR = ("datetime", "decimal", "fractions", "re", "uuid", "zoneinfo")
_INFERRED = ("int64", "float64", "bool")


def literal(value: Any, room: int = _LONGEST_LITERAL) -> str | None:
    """Its source text, if that is short and needs no name."""
    kind = type(value)
    if kind in (str, bytes):
        return repr(value) if len(value) <= room else None
    if kind in (float, complex):
        return repr(value) if cmath.isfinite(value) else None
    if value is None or kind in (bool, int):
        return repr(value) if value is None or value.bit_length() <= 4 * _LONGEST_LITERAL else None
    if kind not in BRACKETS or 3 * len(value) > room:
        return None
    parts = []
    for element in value:
        pair = [literal(each, room - 3) for each in ((element, value[element]) if kind is dict else (element,))]
        if None in pair:
            return None
        parts.append(": ".join(filter(None, pair)))
        room -= len(parts[-1]) + 2
    if kind is set and not parts:
        return "set()"
    comma = "," if kind is tuple and len(parts) == 1 else ""
    return BRACKETS[kind].format(", ".join(sorted(parts) if kind is set else parts) + comma)


def _is_a(value: object, library: str, name: str) -> bool:
    """The library is not imported for this, and a lazy object is not woken."""
    return issubclass(type(value), getattr(sys.modules.get(library), name, ()))


def _call(function: str, *arguments: str, **options: str | None) -> str:
    return f"{function}({', '.join([*arguments, *(f'{name}={text}' for name, text in options.items() if text)])})"


class _Tables:
    """Writes arrays, and what pandas makes of them. If it `rounds`, a float keeps eight digits."""

    def __init__(self, *, rounds: bool) -> None:
        self._rounds = rounds
        self._pandas: Any = sys.modules.get("pandas")

    def _element(self, value: Any) -> str:
        value = value.item() if _is_a(value, "numpy", "generic") else value
        if type(value) is list:
            return self._listed(value)
        if type(value) is float and not math.isfinite(value):
            return repr(value).replace("nan", "np.nan").replace("inf", "np.inf")
        if type(value) is float and self._rounds and abs(value) < 1e6:
            return repr(float(f"{value:.8g}") + 0.0)
        if type(value) is tuple:
            return f"({self._listed(value)[1:-1]}{',' * (len(value) == 1)})"
        if text := literal(value, _LONGEST_ELEMENT) or code_of(value):
            return text
        raise Unwritable

    def _listed(self, values: Iterable[object]) -> str:
        return f"[{', '.join(map(self._element, values))}]"

    def _name(self, name: object) -> str | None:
        return None if name is None else self._element(name)

    def _dtype(self, values: Any) -> str | None:
        """Return it unless pandas would choose it for a list of these values."""
        if str(dtype := values.dtype) == "category":
            return _call("pd.CategoricalDtype", self._listed(dtype.categories), ordered="True" * dtype.ordered)
        is_usual = len(values) and (str(dtype) in _INFERRED or dtype == self._pandas.Series(["a"]).dtype)
        return None if is_usual else repr(str(dtype))

    def array(self, array: Any) -> str:
        listed, is_usual = self._element(array.tolist()), array.size and str(array.dtype) in _INFERRED
        code = _call("np.array", listed, dtype=None if is_usual or array.dtype.kind == "U" else repr(str(array.dtype)))
        return f"{code}.reshape{array.shape}" if array.ndim > 1 and not array.size else code

    def index(self, index: Any) -> str:
        if _is_a(index, "pandas", "MultiIndex"):
            return _call("pd.MultiIndex.from_tuples", self._listed(index), names=self._listed(index.names))
        name = self._name(index.name)
        if not (_is_a(index, "pandas", "DatetimeIndex") and index.freq and len(index)):
            return _call("pd.Index", self._listed(index), dtype=self._dtype(index), name=name)
        start, zone = repr(str(index[0].tz_localize(None)).removesuffix(" 00:00:00")), index.tz and repr(str(index.tz))
        code = _call("pd.date_range", start, periods=str(len(index)), freq=repr(index.freqstr), tz=zone, name=name)
        is_usual = index.unit == self._pandas.date_range("2000-01-01", periods=1).unit
        return code if is_usual else f"{code}.as_unit({index.unit!r})"

    def _labels(self, index: Any) -> str | None:
        """Return None for those that pandas gives by default."""
        if index.name is None and str(index.dtype) == "int64" and list(index) == list(range(len(index))):
            return None
        code = self.index(index)
        return code.removeprefix("pd.Index(")[:-1] if code.startswith("pd.Index(") and code.endswith("])") else code

    def series(self, series: Any) -> str:
        listed, name = self._listed(series.tolist()), self._name(series.name)
        return _call("pd.Series", listed, index=self._labels(series.index), name=name, dtype=self._dtype(series))

    def frame(self, frame: Any) -> str:
        columns = [(self._element(name), each, self._listed(each.tolist())) for name, each in frame.items()]
        index = self._labels(frame.index)
        if frame.columns.is_unique and frame.columns.names == [None] and columns:
            data = ", ".join(f"{name}: {listed}" for name, _, listed in columns)
            code = _call("pd.DataFrame", f"{{{data}}}", index=index)
        else:
            rows = self._listed(map(list, frame.itertuples(index=False)))
            code = _call("pd.DataFrame", rows, index=index, columns=self._labels(frame.columns))
        dtypes = [f"{name}: {dtype}" for name, each, _ in columns if (dtype := self._dtype(each))]
        return f"{code}.astype({{{', '.join(dtypes)}}})" if dtypes else code

    def table(self, value: Any) -> str:
        writers = {"DataFrame": self.frame, "Series": self.series, "Index": self.index}
        return next((write for name, write in writers.items() if _is_a(value, "pandas", name)), self.array)(value)


def is_table(value: object) -> bool:
    is_array = _is_a(value, "numpy", "ndarray") and not hasattr(value, "mask")
    return is_array or any(_is_a(value, "pandas", name) for name in ("DataFrame", "Series", "Index"))


def _of_pandas(value: Any) -> str | None:
    name = type(value).__name__
    if name in ("NAType", "NaTType"):
        return f"pd.{name.removesuffix('Type')}"
    if name == "Timestamp":
        moment = str(value.tz_localize(None)).removesuffix(" 00:00:00")
        return _call("pd.Timestamp", repr(moment), tz=value.tz and repr(str(value.tz)))
    if name == "Interval":
        ends = (literal(each) or code_of(each) or "None" for each in (value.left, value.right))
        return _call("pd.Interval", *ends, closed=repr(value.closed))
    return f"pd.{value!r}" if name in ("Timedelta", "Period") else None


def code_of(value: Any, *, rounds: bool = False) -> str | None:
    """Return None for any other value, and for a table that is very large or holds other objects."""
    kind = type(value)
    library = str(kind.__module__).partition(".")[0]
    if kind is float:
        return f"float('{value}')"
    if issubclass(kind, PurePath) and library == "pathlib":
        return f"pathlib.{kind.__name__.replace('PosixPath', 'Path')}({str(value)!r})"
    # A test that freezegun does not run would have the real classes.
    if library in (*_BY_REPR, "freezegun") and "<" not in (text := repr(value)):
        return text.replace("FakeDatetime", "datetime.datetime").replace("FakeDate", "datetime.date")
    if _is_a(value, "numpy", "bool_"):
        return f"np.{bool(value)}_"
    if _is_a(value, "numpy", "generic"):
        return f"np.{kind.__name__}({literal(value.item()) or repr(str(value))})"
    if is_table(value):
        # There are more kinds of index and of element than can be foreseen.
        with suppress(Exception):
            if value.size <= _MOST_CELLS and not getattr(value, "attrs", None):
                return _Tables(rounds=rounds).table(value)
        return None
    return _of_pandas(value) if library == "pandas" else None

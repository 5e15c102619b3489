"""Which values are secrets, and text without them."""

import os
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from json import dumps
from urllib.parse import quote, unquote

SECRET_NAME = re.compile(
    r"TOKEN|SECRET|PASS(W|PHRASE|CODE|_|$)|_PWD?(_|$)|CREDENTIAL|KEY|AUTH(?!OR(_|$))|PRIVATE|COOKIE|SALT|WEBHOOK|DSN"
    r"|_PAT$|_UR[LI]|CONNECTION_STRING",
    re.IGNORECASE,
)
"""Of an environment variable whose value must not get into a report."""
_URL = re.compile(r"[a-z][a-z0-9+.-]*://(?:(?:[^/:@]*:)?([^/]*)@)?[^/?]*(.*)", re.IGNORECASE)
_TOKEN_IN_URL = re.compile(r"[^/?&=#]{16,}|(?<==)[^&#]{8,}")
# People do not always escape a slash in a password.
_PASSWORD_IN_VALUE = re.compile(r"://[^\s/:@]*:(\S+)@")
# pytest may have cut the URL short on either side of the password.
_PASSWORD_IN_TEXT = re.compile(r"(://[^\s/:@'\"]*:)(?:[^\s/]+(?=@)|[^\s/@]+?(?=\.\.\.))")
_END_OF_PASSWORD = re.compile(r"(\.\.\.[^\s/:@'\"]*:|\.\.\.)[^\s/:@'\"]+(?=@)")
# As in AUTH_ENABLED or TOKEN_SECONDS. A password may be such a number too.
_PLAIN_SETTING, _PASSWORD_NAME = re.compile(r"(?i)true|false|none|null|\d{,7}"), re.compile(r"(?i)(PASS\w*|SECRET)$")
# A word may follow a line break or another character that is spelt with letters.
_START_OF_WORD = r"(?:(?<!\w)|(?<=\\[nrt])|(?<=\\x\w\w)|(?<=%\w\w))"
# So many characters of a secret tell it from other text, or so many where pytest has cut it with "...".
_TELLING, _TELLING_AT_CUT, _SHORTEST = 8, 3, 4
_HIDDEN = "***"


def _secret_parts(value: str) -> list[str]:
    """Where a URL leads is no secret, and neither is the path of a key's file."""
    if url := _URL.fullmatch(value):
        return [url[1] or "", unquote(url[1] or ""), *_TOKEN_IN_URL.findall(url[2])]
    return [] if value.startswith("/") and os.path.exists(value) else [value]


def secret_values(variables: Mapping[str, str], *, from_file: bool = False) -> Iterator[str]:
    """Yield the values whose names suggest a secret, and the passwords of any URLs.

    All that come `from_file` count, but for short ones such as ports, which stand in a great deal of harmless text.
    """
    for name, value in variables.items():
        is_setting = _PLAIN_SETTING.fullmatch(value) and not _PASSWORD_NAME.search(name)
        if not is_setting and (SECRET_NAME.search(name) or (from_file and len(value) >= _TELLING)):
            yield from _secret_parts(value.strip())
        for password in _PASSWORD_IN_VALUE.findall(value):
            yield from (password, unquote(password))


def _in_base64(data: bytes) -> list[str]:
    """Return the characters that only `data` decides, at each of its three possible offsets in a longer text."""
    return [
        b64encode(bytes(offset) + data).decode()[first : (offset + len(data)) * 4 // 3]
        for offset, first in enumerate((0, 2, 3))
    ]


def _spellings(value: str) -> set[str]:
    """Return it as it is, as Python, JSON and a URL would quote it, and as it stands in HTTP's basic authentication."""
    data = value.encode(errors="replace")
    quoted = {repr(value)[1:-1], repr(f'{value}"')[1:-2], repr(data)[2:-1], dumps(value)[1:-1], quote(data, safe="")}
    # pytest quotes again what a message has quoted.
    return {value, *quoted, *(repr(each)[1:-1] for each in quoted), *_in_base64(data)}


class Secrets:
    def __init__(self, values: Iterable[str]) -> None:
        self.values = frozenset(each for each in values if len(each) >= _SHORTEST)
        self._spellings = {each for value in self.values for each in _spellings(value)}
        self._short = [each for each in self._spellings if len(each) < _TELLING]
        self._parts = {each[at : at + _TELLING] for each in self._spellings for at in range(len(each) - _TELLING + 1)}
        lengths = range(_TELLING_AT_CUT, _TELLING)
        self._starts = {each[:length] for each in self._spellings for length in lengths}
        self._ends = {each[-length:] for each in self._spellings for length in lengths}

    def _spans(self, text: str) -> Iterator[range]:
        yield from (range(at, at + _TELLING) for at in range(len(text)) if text[at : at + _TELLING] in self._parts)
        for short in (each for each in self._short if each in text):
            words = re.finditer(rf"{_START_OF_WORD}{re.escape(short)}(?!\w)", text)
            yield from (range(*found.span()) for found in words)
        for cut in re.finditer(r"\.\.\.", text):
            for length in range(_TELLING_AT_CUT, _TELLING):
                if text[max(cut.start() - length, 0) : cut.start()] in self._starts:
                    yield range(cut.start() - length, cut.start())
                if text[cut.end() : cut.end() + length] in self._ends:
                    yield range(cut.end(), cut.end() + length)

    def removed_from(self, text: str) -> str:
        text = _END_OF_PASSWORD.sub(rf"\1{_HIDDEN}", _PASSWORD_IN_TEXT.sub(rf"\1{_HIDDEN}", text))
        if not (hidden := {at for span in self._spans(text) for at in span}):
            return text
        marks = ("" if at - 1 in hidden else _HIDDEN for at in range(len(text)))
        return "".join(mark if at in hidden else text[at] for at, mark in enumerate(marks))

    def removed_from_id(self, test: str) -> str:
        """Only a test's parameters can hold one. The rest of its id is in the project's files."""
        function, bracket, parameters = test.partition("[")
        return function + bracket + self.removed_from(parameters)

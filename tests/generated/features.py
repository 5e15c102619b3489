"""The pieces of source that a generated project is made of. Each has only a few mutants."""

from typing import NamedTuple


class Feature(NamedTuple):
    """Tests carry out `actions`, and compare `observations`, which change nothing that can be seen.

    A line that ends in `#` is not mutated.
    """

    source: str
    actions: tuple[str, ...]
    observations: tuple[str, ...]


def _setting(name, imports, setter, getter, usual, other):
    """State outside the project, which the source changes and tests read without running any of the source."""
    return Feature(
        f"import {imports}\ndef set_{name}(is_usual):\n    {setter.format('VALUES_' + name + '[is_usual]')}\n"
        f"VALUES_{name} = {other}, {usual}  #",
        (f"mine.set_{name}(True)", f"mine.set_{name}(False)", f"import {imports}; {setter.format(usual)}"),
        (getter.replace(imports, f"__import__({imports!r})", 1),),
    )


_STORED = """import contextlib, sqlite3
def number():
    with contextlib.closing(sqlite3.connect("file:data.db?mode=ro", uri=True)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]
"""
DATA = {
    "database": ({"stored.py": _STORED, "data.db": "1"}, {"stored.py": _STORED, "data.db": "0"}),
    "template": ({"page.txt": "{}"}, {"page.txt": "{} of 1"}),
    "script": ({"check.sh": "[ $1 = 1 ]"}, {"check.sh": "[ $1 -gt 0 ]"}),
    "new file": ({}, {"new.case": ""}),
}
"""The other files that a feature needs, before and after an edit. A .db file is written as SQLite with that number."""
WIDE = Feature(
    "CALLS = []  #\n"
    + "\n".join(
        f"def wide{n}(a):\n    CALLS.append(a > {n})\n    return a * {n + 2} + len(CALLS) % 2" for n in range(6)
    ),
    ("[getattr(mine, f'wide{n}')(3) for n in range(6)]", "mine.wide0(0), mine.wide1(1)", "mine.CALLS.clear()"),
    (
        "[getattr(mine, f'wide{n}')(3) > 9 for n in range(6)]",
        "[mine.wide2(2), mine.wide3(5)]",
        "sum(map(bool, mine.CALLS))",
    ),
)
"""About a hundred mutants that all leave state, so that a batch has several, and survivors must share their runs."""
FEATURES = {
    "pure": Feature("def double(n):\n    return n * 2", ("mine.double(3)",), ("mine.double(2)", "mine.double(0)")),
    "module state": Feature(
        "ON = set()  #\ndef enable(level):\n    if level == 2:\n        ON.add(0)  #",
        ("mine.enable(1)", "mine.enable(2)", "mine.ON.clear()", "mine.ON.add(0)"),
        ("len(mine.ON)",),
    ),
    "global": Feature(
        "COUNT = 0  #\ndef bump():\n    global COUNT\n    COUNT += 1",
        ("mine.bump()", "mine.COUNT = 0"),
        ("mine.COUNT", "mine.COUNT > 0"),
    ),
    "flag": Feature(
        "FLAG = [False]  #\ndef note(value):\n    FLAG[0] = value\ndef fee():\n    return 0 if FLAG[0] else FLAG",
        ("mine.note(False)", "mine.note(True)", "mine.FLAG[0] = False"),
        ("bool(mine.fee())",),
    ),
    "lru_cache": Feature(
        "import functools\n@functools.lru_cache\ndef rate():\n    return 1",
        ("mine.rate()", "getattr(mine.rate, 'cache_clear', int)()"),
        ("mine.rate()", "bool(mine.rate())"),
    ),
    "lazy value": Feature(
        "KEPT = {}  #\ndef make():\n    return 1\ndef get():\n    return KEPT.get(0) or KEPT.setdefault(0, make())  #",
        ("mine.get()", "mine.KEPT.clear()"),
        ("mine.get()",),
    ),
    "mutable default": Feature(
        "def seen(add, kept=[]):\n    kept += add\n    return len(kept)  #",
        ("mine.seen([0])",),
        ("mine.seen([])",),
    ),
    "default value": Feature("def pad(width=1):\n    return width  #", ("mine.pad()",), ("mine.pad()", "mine.pad(5)")),
    "class attribute": Feature(
        "class Config:\n    debug = False\n    def switch(self):\n        Config.debug = self is not None  #",
        ("mine.Config().switch()", "mine.Config.debug = False"),
        ("mine.Config.debug",),
    ),
    "registry": Feature(
        "NAMES = []  #\ndef register(f):\n    NAMES.append(f.__name__)\n    return f  #\n@register\ndef one(): ...",
        ("mine.register(len)", "mine.NAMES.clear()"),
        ("len(mine.NAMES)", "'one' in mine.NAMES"),
    ),
    "constant that enables": Feature(
        "IS_LOGGED = False\nLOG = []  #\ndef work():\n    LOG.extend([0] * bool(IS_LOGGED))  #",
        ("mine.work()", "mine.LOG.clear()"),
        ("len(mine.LOG)",),
    ),
    "file": Feature(
        "import pathlib\nFILE = pathlib.Path('saved')  #\ndef text():\n    return 1\n"
        "def save():\n    FILE.write_text(str(text()))  #",
        ("mine.save()", "mine.FILE.unlink(missing_ok=True)", "mine.FILE.write_text('1')"),
        ("mine.FILE.exists() and mine.FILE.read_text()",),
    ),
    # These two have several survivors in a row, whose tests fail wherever they have run before.
    "visits in memory": Feature(
        "VISITS = []  #\ndef visit():\n    unused = 1 + 2\n    VISITS.append(0)  #\n    return len(VISITS)  #",
        ("mine.visit()",),
        ("len(mine.VISITS)", "mine.visit()"),
    ),
    "visits on disk": Feature(
        "def log():\n    unused = 1 + 2\n    with open('visits', 'a') as file: file.write('x'); return file.tell()  #",
        ("mine.log()",),
        ("mine.log()",),
    ),
    "child process": Feature(
        "def answer():\n    return 1",
        ("mine.answer()",),
        ("subprocess.run([sys.executable, '-Sc', 'import mine; print(mine.answer())'], stdout=-1).stdout",),
    ),
    "database": Feature(
        "def level():\n    return 1",
        ("mine.level()",),
        ("mine.level() > __import__('stored').number()",),
    ),
    "template": Feature(
        "def price():\n    return 1",
        ("mine.price()",),
        ("'1' in pathlib.Path('page.txt').read_text().format(mine.price())",),
    ),
    "script": Feature(
        "def size():\n    return 1",
        ("mine.size()",),
        ("subprocess.run(['sh', 'check.sh', str(mine.size())]).returncode",),
    ),
    "new file": Feature(
        "def count():\n    return 1",
        ("mine.count()",),
        ("mine.count() > len(list(pathlib.Path().glob('*.case')))",),
    ),
    "rows in a file": Feature(
        "import sqlite3\nDB = []  #\ndef rows():\n"
        "    DB or DB.append(sqlite3.connect('rows.db', isolation_level=None))  #\n"
        "    return DB[0].execute('CREATE TABLE IF NOT EXISTS t (n)')  #\n"
        "def insert(n):\n    n = n + 1\n    rows().execute('INSERT INTO t VALUES (?)', [n])  #\n"
        "def found(n):\n    every = rows().execute('SELECT n FROM t').fetchall()  #\n"
        "    return [m for [m] in every if m == n]",
        ("mine.insert(0)", "mine.insert(1)", "mine.rows().execute('DELETE FROM t')"),
        ("mine.found(1)", "len(mine.found(2))", "mine.rows().execute('SELECT count(*) FROM t').fetchall()"),
    ),
    "connection at import": Feature(
        "import sqlite3\nOPEN = sqlite3.connect('open.db', isolation_level=None)  #\n"
        "def stamp():\n    number = 1\n    OPEN.execute(f'PRAGMA user_version = {int(number or 0)}')  #",
        ("mine.stamp()", "mine.OPEN.execute('PRAGMA user_version = 0')"),
        ("mine.OPEN.execute('PRAGMA user_version').fetchall()",),
    ),
    "thread": Feature(
        "import concurrent.futures as futures\nPOOL, DONE = futures.ThreadPoolExecutor(1), []  #\n"
        "def job():\n    DONE.append(1)\n    return 1\ndef submit():\n    return POOL.submit(job).result()  #",
        ("mine.submit()", "mine.DONE.clear()"),
        ("sum(map(bool, mine.DONE))", "mine.POOL.submit(len, mine.DONE).result()"),
    ),
    "thread at import": Feature(
        "import concurrent.futures as futures\nEARLY = futures.ThreadPoolExecutor(1)  #\n"
        "EARLY.submit(int).result()  #\ndef three():\n    return 3",
        ("mine.three()",),
        ("mine.EARLY.submit(mine.three).result()",),
    ),
    "collector": Feature(
        "import gc\ndef begin():\n    gc.disable()\ndef end():\n    gc.enable()",
        ("mine.begin(); mine.end()", "mine.begin()", "mine.end()", "import gc; gc.enable()"),
        ("__import__('gc').isenabled()",),
    ),
    "decimal": _setting("precision", "decimal", "decimal.getcontext().prec = {}", "decimal.getcontext().prec", 28, 3),
    "recursion": _setting("limit", "sys", "sys.setrecursionlimit({})", "sys.getrecursionlimit() == 900", 1000, 900),
    "library": _setting("suffix", "mimetypes", "mimetypes.suffix_map[0] = {}", "mimetypes.suffix_map.get(0, 1)", 1, 2),
    "logging": _setting("level", "logging", "logging.root.manager.disable = {}", "logging.root.manager.disable", 0, 10),
    "environment": _setting("mode", "os", "os.environ[os.name] = {}", "os.environ.get('posix', 'a')", "'a'", "'b'"),
}

import numpy as np
import pytest

from harness.errors import UsageError
from harness.sandpile.large.starting import read_lattice
from harness.sandpile.large.text_grid import Hints

LATTICE = [[4, 0, 12], [3, 1000, 2]]


def read(tmp_path, content, name="lattice.csv", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_lattice(tmp_path / name, Hints(**options)).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "4,0,12\n3,1000,2",
        "\ufeff4;0;12\r\n3;1000;2\r\n",
        "4\t0\t12\r3\t1000\t2\r",
        "2 3\n4 0 12\n3 1000 2\n",
        str(np.array(LATTICE)),
        str(np.array(LATTICE, float)),
        repr(np.array(LATTICE, np.int16)),
        str(LATTICE),
        str([list(row) for row in np.array(LATTICE)]),
        str(tuple(map(tuple, LATTICE))),
        "Final grid:\n[4, 0, 12]\n[3, 1000, 2]\n",
        "grid = [\n    [4, 0, 12],\n    [3, 1000, 2],\n]\n",
        "int[][] grid = new int[][] {{4, 0, 12}, {3, 1000, 2}};",
        "Out[7]= {{4, 0, \\\n12}, {3,\n>    1000, 2}}",
        "[4 0 12;3 1000 2]",
        "A =\n\n  2×3 int32 matrix\n\n     4      0     12\n     3   1000      2\n",
        "ans =\n\n  Columns 1 through 2\n\n  4  0\n  3  1000\n\n  Column 3\n\n  12\n  2\n",
        "# a pile, of sand\n\n  4    0 12  # top\n\n  3 1000  2\n",
        '"# quoted, by a spreadsheet",,\n"4", "0", "12"\n"3", "1000", "2"\n',
        "4.0,0.0,12.0\n3.,1e3,+2\n",
        "4.000 0.000 12.000\n3.000 1000.000 2.000\n",
        "4|0|12\n3|1000|2",
        "+---+\n| 4 | 0 | 12 |\n|---|:-:|--:|\n| 3 | 1000 | 2 |\n+---+\n",
        "\ufeffsep=;\r\n4;0;12\r\n3;1000;2\r\n",
        "sep=:\nMy pile\n4:0:12\n3:1000:2\n",
        "A pile of 1021 grains, 2x3\n=====\n\n4 0 12\n3 1000 2\n",
        "My pile;;\n;;\nleft;middle;right\n4;0;12\n3;1000;2\n",
        "Step 5\n4,0,12\n3,1000,2\n",
    ],
)
def test_text_as_people_save_it(tmp_path, text):
    assert read(tmp_path, text) == LATTICE


@pytest.mark.parametrize("show", [str, repr, lambda rows: "\n".join(map(str, rows))])
def test_lines_that_numpy_has_wrapped(tmp_path, show):
    wide = np.arange(200, dtype=np.int32).reshape(4, 50)
    assert read(tmp_path, show(wide)) == wide.tolist()


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("4,0,12,\n3,1000,2,\n", "line 1, column 4"),
        ("4\t0\t12\t\n3\t1000\t2\t\n", "line 1, column 4"),
        (",,\n4,0,12\n3,1000,2\n", "line 1 is a row of empty cells"),
        ("\t\t\n4\t0\t12\n3\t1000\t2\n", "line 1 is a row of empty cells"),
        ("4;0;12\n3;1000;2\n;;\n", "line 3 is a row of empty cells"),
    ],
)
def test_a_blank_edge_is_padding_only_where_the_shape_is_known(tmp_path, text, line):
    with pytest.raises(UsageError, match=line):
        read(tmp_path, text)
    assert read(tmp_path, text, shape=(2, 3)) == LATTICE


def test_a_stray_blank_line_and_a_size_above_two_columns(tmp_path):
    assert read(tmp_path, "```\n4 0 0\n\n3 1 0\n5 5 5\n```") == [[4, 0, 0], [3, 1, 0], [5, 5, 5]]
    assert read(tmp_path, "2 2\n4 0\n3 1", shape=(2, 2)) == [[4, 0], [3, 1]]
    assert read(tmp_path, "2 2\n4 0\n3 1", shape=(3, 2)) == [[2, 2], [4, 0], [3, 1]]


def test_what_numpy_and_json_write(tmp_path):
    np.savetxt(tmp_path / "a.txt", LATTICE, header="by numpy")
    np.save(tmp_path / "a.npy", np.asfortranarray(LATTICE, dtype=">f4"))
    assert read_lattice(tmp_path / "a.txt").tolist() == read_lattice(tmp_path / "a.npy").tolist() == LATTICE
    assert read(tmp_path, "\ufeff[[4.0, 0, 12],\r\n[3, 1e3, 2]]", "A.JSON") == LATTICE


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# c\n4,0\n3,2.5", "line 3, column 2: a height must be a whole number"),
        ("4,4.00000000000000000001", "line 1, column 2"),
        ("4 -1", "line 1, column 2: a height must be from 0"),
        ("4,1,1\n4,,1", "line 2, column 2: the cell is empty"),
        ("4\t1\t1\n4\t\t1", "line 2, column 2: the cell is empty"),
        ("4,1\n,\n4,1", "line 2, column 1: the cells are empty"),
        ("4,1,1\n4,1", "line 2, column 3: this row has 2 cells"),
        ("Step 5\n4 1", "line 1, column 1: 'Step' is not a number.*title"),
        ("four,1,1\n4,1,1", "line 1, column 1: 'four' is not a number"),
        ("4,3,3,,top row\n3,1,2,,", "line 1, column 4"),
        ("Start: 4 3 3\n3 1 2", "line 1, column 1"),
        ("start: 433\n312\n023", "line 1, column 1"),
        ("3\n212\n101\n212", "give --digits"),
        ("nan,nan\n4,1", "line 1, column 1: 'nan'"),
        ("4 x 1 1\n4 1 1", "line 1, column 2: 'x'"),
        ("4||1\n4|1|1", "line 1, column 2: the cell is empty"),
        ("212\n101\n212", "3 cells of a 3x3 lattice, or one cell of a 3x1 lattice; give --digits"),
        ("2123\n101\n2122", "give --digits"),
        ("0123\n321", "line 2, column 4: this row has 3 cells"),
        ("4,1\n#N/A,1", "line 2, column 1: '#N/A'"),
        ("4,nan", "'nan' is not a number"),
        (",0,1\n0,4,4\n3,4,4", "line 1, column 1.*header"),
        ("x,y,grains\n0,0,4\n0,1,3", "a list of cells"),
        ("Var1,Var2,value\n1,1,4\n2,1,3", "a list of cells"),
        (",Row,Col,height\n0,1,1,4", "a list of cells"),
        ("0,1,2\n4,4,4", "line 1, column 1: the first row counts up"),
        ("0,4,4\n1,4,4", "the first column counts up"),
        ("1,000\n2,000", "part of a larger number"),
        ("4;1.000", "may mean thousands"),
        ("4,0;3,0", "'4,0' is not a number"),
        ("4 1e999", "a height must be"),
        ("1000000000000 1", "grains are past the limit"),
        pytest.param("4 " * 40_000, "past the limit of 32,768", id="wide"),
        pytest.param("4" * 3_000_000, "line 1 is past the limit", id="long"),
        ("# nothing\n", "no heights"),
        pytest.param(str(np.zeros((40, 40), int)), "line 1: the lattice was cut short", id="ellipsis"),
        ("4,0,\n3,1,\n", "line 1, column 3: every row ends in an empty cell"),
        ("O O O\n0 4 0\n0 0 0", "line 1, column 1: 'O'"),
        ("x x x\n0 4 0\n0 0 0", "line 1, column 1: 'x'"),
        ("OOO\n040\n000", "line 1, column 1: 'OOO'"),
        ("0 4\n0 0\n\n1 0\n0 1", "line 4 may begin a second lattice"),
        ("0 4 0 0\n0 0 0 0\n# after\n1 0 1 0\n0 1 0 0", "line 4 may begin a second lattice"),
        ("[4, 0]\n[0, 0]\n\n[0, 1]\n[1, 0]", "line 4 may begin a second lattice"),
        ("[[4, 0]]\n[[0, 1]]", "line 2: more follows the end"),
        ("[[[4, 0]], [[0, 1]]]", "line 1: these brackets hold more"),
        ("[[4, 0],\n [0, 1]", "line 2: the file ends before"),
        ("[[4,, 0]]", "line 1, column 2: the cell is empty"),
        ("[4 0\n 0 1]", "lines 1 to 2 may be one row or several"),
        ("3 3\n4 0 0\n0 0 0", "looks like the size, 3x3, but 2 rows"),
        ("2 2\n4 0\n3 1", "line 1 may be the size or the first row"),
        ("Columns 1 through 2\n4 0\nColumn 4\n1", "line 3: this block"),
        ("4,0".encode("utf-16"), "not UTF-8"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "hints", "rows"),
    [
        ("Title\n012\n321", {}, [[0, 1, 2], [3, 2, 1]]),
        ("21\n10", {"digits": "cells"}, [[2, 1], [1, 0]]),
        ("21\n10", {"shape": (2, 2)}, [[2, 1], [1, 0]]),
        ("21\n10", {"is_stable": True}, [[2, 1], [1, 0]]),
        ("21\n10", {"digits": "numbers"}, [[21], [10]]),
        ("21\n10", {"shape": (2, 1)}, [[21], [10]]),
        ("4\n1000\n20", {}, [[4], [1000], [20]]),
        ("1000", {}, [[1000]]),
    ],
)
def test_rows_of_digits(tmp_path, text, hints, rows):
    assert read(tmp_path, text, **hints) == rows


@pytest.mark.parametrize(
    "text",
    [
        ",0,1,2\r\n0,0,1,2\r\n1,4,0,3\r\n",
        '"","V1","V2","V3"\n"1",0,1,2\n"2",4,0,3\n',
        '"";"a";"b";"c"\n"1";0;1;2\n"2";4;0;3\n',
    ],
)
def test_the_labels_that_pandas_and_r_write_are_left_out(tmp_path, text):
    assert read(tmp_path, text) == [[0, 1, 2], [4, 0, 3]]


def test_a_row_that_counts_up_is_sand_when_that_is_known(tmp_path):
    for options in ({"no_header": True}, {"shape": (2, 2)}):
        assert read(tmp_path, "0,1\n1,0", **options) == [[0, 1], [1, 0]]


@pytest.mark.parametrize("text", ["[[1], [1, 2]]", "[[true]]", '{"a": 1}', "[[1.5]]", "[" * 100_000], ids=range(5))
def test_bad_json(tmp_path, text):
    with pytest.raises(UsageError, match=r"a\.json"):
        read(tmp_path, text, "a.json")


def test_a_pickle_is_not_loaded_and_a_huge_array_is_not_read(tmp_path):
    np.save(tmp_path / "pickled.npy", np.array([[{}]]), allow_pickle=True)
    with pytest.raises(UsageError, match="pickles are never loaded"):
        read_lattice(tmp_path / "pickled.npy")
    np.lib.format.open_memmap(tmp_path / "huge.npy", "w+", np.int8, (20_000, 20_000))
    with pytest.raises(UsageError, match="past the limit"):
        read_lattice(tmp_path / "huge.npy")

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from islands.core.errors import InputError
from islands.io import text_table
from islands.io.tables import read_record

NAN = np.nan


@pytest.fixture
def read(tmp_path):
    def rows_of(content, names=("u", "y")):
        path = tmp_path / "plant.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_record(path, names).stack(names).T

    return rows_of


def refusal(call, *arguments):
    with pytest.raises(InputError) as caught:
        call(*arguments)
    assert "\n" not in str(caught.value)
    return str(caught.value)


UNTIDY = {
    "clean": "u,y\n1.5,-2\n3,4.25\n",
    "CRLF and no last line end": "u,y\r\n1.5,-2\r\n3,4.25",
    "CR": "u,y\r1.5,-2\r3,4.25\r",
    "double spaced": "u,y\r\r\n1.5,-2\r\r\n3,4.25\r\r\n",
    "decimal commas": "u;y\n1,5;-2\n3;4,25\n",
    "quoted decimal commas": 'u,y\n"1,5",-2\n3,"4,25"\n',
    "tabs": "time of day\tu\ty\n10 am\t1,5\t-2\n11 am\t3\t4,25\n",
    "bars": "u | y\n1.5 | -2\n3 | 4.25\n",
    "aligned": "    u     y \n  1.5    -2 \n    3\t4.25\n",
    "savetxt": "# u y\n1.5e+00 -2.0E0\n+3. 425e-2\n",
    "savetxt with commas": "# u,y\n1.5,-2\n3,4.25\n",
    "quoted and padded": '"u" , "y"\n"1.5" , " -2"\n 3 ,4.25\u00a0\n',
    "case and order": "Y,U\n-2,1.5\n4.25,3\n",
    "titles": "sep=;\nSignals u and y of run 3\nRate;10\n;\nu;y\n1.5;-2\n3;4.25\n",
    "units": "t,u,y\n1/min,m3/h,m s^-1\n0,1.5,-2\n1,3,4.25\n",
    "trailing separators": "u,y,\n1.5,-2,\n3,4.25,,\n",
    "trailing separators on rows only": "u,y\n1.5,-2,\n3,4.25,\n",
    "empty rows around": "\nu,y\n,\n\n1.5,-2\n3,4.25\n,\n  \n\n",
    "remarks": 'note,u,note,y\n"a, ""b""\nsecond line",1.5,inf,-2\n5" pipe,3,,4.25\n',
    "comma in another name": "Flow, l/s;u;y\n7;1,5;-2\n7;3;4,25\n",
    "wrapped name": '"Flow\n(l/s)",u,y\n7,1.5,-2\n7,3,4.25\n',
    "typeset minus": "u,y\n1.5,\N{MINUS SIGN}2\n3,4.25\n",
    "units with figures": "t,u,y\nClock,Valve,Level\ns,0-10 V,1\n0,1.5,-2\n1,3,4.25\n",
    "units with a start": "u,y,Start,Step,\nVolt,Volt,-1e-3,5e-5\n1.5,-2,\n3,4.25,\n",
    "spare names": "# u,y,Kp,Ki\n1.5,-2\n3,4.25\n",
    "a remark on one row": "u\ty\tComment\n1.5\t-2\tstart\n3\t4.25\n",
    "summaries": "n,u,y\n1,1.5,-2\n2,3,4.25\n\nTotal,4.5,2.25\nLargest,3,4.25,in row 2\n",
    "a summary below labels": "n,u,y\na,1.5,-2\nb,3,4.25\nMean,2.25,1\n",
    "decimal points between semicolons": "u;y\n1.5;-2\n3;4.250\n",
    "an accountant's minus": "u,y\n1.5,(2)\n3,4.25\n",
    "a minus behind": "u,y\n1.5,2-\n3,4.25\n",
    "wide digits": "u,y\n\uff11.\uff15,-2\n3,4.25\n",
    "zeros after a power cut": "u,y,n\n1.5,-2,\0\n3,4.25,\n\0\0\0\0",
    "unnamed index": ",u,y\n0,1.5,-2\n1,3,4.25\n",
}


@pytest.mark.parametrize("text", UNTIDY.values(), ids=UNTIDY)
def test_untidy_files_give_the_clean_numbers(read, text):
    assert read(text).tolist() == [[1.5, -2], [3, 4.25]]


@pytest.mark.parametrize("rows", [1, 300])
@pytest.mark.parametrize("name", ["Température °C", "µm", "Größe", "Cost €"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding, name, rows):
    content = (f"{name};y\r\n" + "1,5;2\r\n" * rows).encode(encoding)
    assert read(content, [name, "y"]).tolist() == [[1.5, 2]] * rows


@pytest.mark.parametrize("encoding", ["cp932", "cp1251"])
def test_other_code_pages_do_not_disturb_plain_names(read, encoding):
    assert read("Температура,u,y\nДД,1,2\n".encode(encoding)).tolist() == [[1, 2]]


@pytest.mark.parametrize("shift", range(3))
def test_a_character_split_by_the_encoding_sample(read, shift):
    text = "温度,note" + "s" * shift + "\n" + ("1," + "温" * 1000 + "\n") * 30
    assert read(text, ["温度"]).tolist() == [[1]] * 30


def test_record_is_keyed_as_asked(tmp_path):
    path = tmp_path / "plant.csv"
    path.write_text("t,T,Flow\n1,2,3\n")
    record = read_record(path, ["FLOW", "T", "t", "T"])
    assert {name: v.tolist() for name, v in record.signals.items()} == {"FLOW": [3], "T": [2], "t": [1]}
    assert record.source == str(path)


@pytest.mark.parametrize("gap", ["", " ", "NA", "n/a", "NaN", "#N/A", "#DIV/0!", "#WERT!", '""'])
def test_gap_cells(read, gap):
    assert_array_equal(read(f"u,y\n1,{gap}\n{gap},4\n"), [[1, NAN], [NAN, 4]])


@pytest.mark.parametrize("cell", ["1,313.25", "1.313,25", "1 313,25", "1\u00a0313,25", "1'313.25"])
def test_thousands_are_read_where_the_cell_shows_which_mark_is_which(read, cell):
    assert read(f'u,y\n"{cell}",1\n998,2\n')[:, 0].tolist() == [1313.25, 998]
    if "," in cell[:2]:
        assert "use one decimal mark" in refusal(read, f'u,y\n"{cell}",1\n"1,400",2\n')


def test_outputs_may_run_out(read):
    assert_array_equal(read("u,y\n1,2\n3\n4,\n5\n"), [[1, 2], [3, NAN], [4, NAN], [5, NAN]])


def test_inner_rows_of_separators_and_outer_rows_of_nan_are_gaps(read):
    assert_array_equal(read("u,y\nNA,NA\n1,2\n,\n3,4\n"), [[NAN, NAN], [1, 2], [NAN, NAN], [3, 4]])


def test_a_row_with_only_other_columns_is_a_gap(read):
    assert_array_equal(read("t,u,y\n0,,\n1,2,3\n2,,\n"), [[NAN, NAN], [2, 3], [NAN, NAN]])


def test_a_blank_line_in_a_single_column_is_a_gap(read):
    assert_array_equal(read("Flow rate\n\n1,5\n\n2\n  \n\n", ["flow rate"]), [[1.5], [NAN], [2]])


def test_skipped_lines_are_reported(read, caplog):
    read("u,y\n\n1,2\n3,4\n\n")
    assert caplog.messages == []
    assert read("u,y\nV,V\n1,2\n\n3,4\n \n5,6\n").tolist() == [[1, 2], [3, 4], [5, 6]]
    (message,) = caplog.messages
    assert "1 line(s) before the first sample; skipped 2 blank line(s) between rows" in message


def test_a_few_status_words_are_gaps_and_told(read, caplog):
    rows = read("u,y\n1,2\n3,Bad Input\n5,6\nI/O Timeout,8\n9,10\n11,---\n" + "1,2\n" * 5)
    assert_array_equal(rows[:6], [[1, 2], [3, NAN], [5, 6], [NAN, 8], [9, 10], [11, NAN]])
    assert "2 word(s) in 'y' are gaps, the first in line 3" in caplog.text
    assert "line 3, column 'y' holds '4 V'" in refusal(read, "u,y\n1,2\n3,4 V\n" + "1,2\n" * 9)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        (b"PK\x03\x04\x14\x00\x00\x00\x08\x00\xfe", "is not a workbook"),
        (b"\x89PNG\x00\x00\xfe", "is a picture; islands reads text tables"),
        ("1,2\n3,4\n", "it has no header"),
        ("u,y\n", "no rows"),
        ("Report\na,b\n1,2\n", "has no column 'u'; it has 'a', 'b'"),
        ("u,y (V)\n1,2\n", "did you mean 'y (V)'?"),
        ("u,y,u\n1,2,3\n", "'u' more than once, in columns 1 and 3"),
        ("Run\nu,y\n\n1,2\n3,open\n", "line 5, column 'y' holds 'open'"),
        ('n,u,y\n"a\nb",1,2\nc,x,4\n', "line 4, column 'u' holds 'x'"),
        (b"\x07\x00\x00\xfe", "is not a text file"),
        ('{\n "run": [\n  [1, 2]\n ]\n}', "is JSON; islands reads"),
        ("<?xml version='1.0'?>\n<u>1</u>", "is XML or a web page"),
        (b"TDSm\x0e\x00\x00\x00", "is a TDMS file"),
        ("u,y\n1,2\nu,y\n3,4\n", "line 3, column 'u' holds 'u'"),
        ("u,y\n1,on\n2,off\n", "line 2, column 'y' holds 'on'"),
        ("u,y\n1,1e999\n", "holds '1e999', which is not a plain number"),
        ("u,y\n1,2\n1,5,2,5\n", "line 3 has more cells than the header"),
        pytest.param("u,y\n" + "1,2\n" * 500 + "1,5,2,5,7\n1,2\n", "line 502 has more cells", id="late long row"),
        ("u,y\n1,2\n3\n5,6\n", "line 3 has fewer cells"),
        ("t,u,y\n1,2\n3,4\n", "has no column 'y'"),
        ("y u\n1 2\n  4 \n", "line 3 has fewer cells"),
        ("Time (s) u y z\n1 2 3 4\n2 3 4 5\n", "line 2 has fewer cells"),
        ("u;y\n1;998\n2;1.002\n", "line 3, column 'y' holds '1.002', where the point may mark decimals or thousands"),
        ('u,y,n\n1,2,ok\n3,4,"\n5,6,"\n7,8,ok\n', "line 3 has a cell that runs on"),
        pytest.param('u,y\n1,"2\n' + "3,4\n" * 40_000, "has a cell that runs on", id="open quote"),
        pytest.param("x" * 200_000, "runs on and on", id="one long line"),
        ("u\ty\n1,234\t987\n", "'1,234', where the comma may mark decimals or thousands"),
        ("u;y\n1.234;2\n3;4,5\n", "holds '4,5' but"),
    ],
)
def test_mistakes_get_one_line(read, content, message):
    assert message in refusal(read, content)


def test_one_column_does_not_serve_two_names(read):
    assert "has no column 'T'" in refusal(read, "t,y\n1,2\n", ["t", "T"])


def test_paths_that_are_no_file(tmp_path):
    assert "does not exist" in refusal(read_record, tmp_path / "absent.csv", ["u"])
    assert "is a folder" in refusal(read_record, tmp_path, ["u"])


def test_size_limits(read, monkeypatch):
    monkeypatch.setattr("islands.core.records.MAX_ROWS", 2)
    assert len(read("u,y\n1,2\n3,4\n")) == 2
    assert "the limits are 2 rows" in refusal(read, "u,y\n1,2\n3,4\n5,6\n")
    monkeypatch.setattr(text_table, "MAX_BYTES", 3)
    assert "is larger than" in refusal(read, "u,y\n1,2\n")


def test_blocks_share_line_numbers_decimal_marks_and_quoted_cells(read, monkeypatch):
    monkeypatch.setattr(text_table, "_BLOCK", 16)
    start = "u\ty\tn\n1,234\t1\t\n" + '2\t2\t"a\nb\nc"\n3\t3\tx\n' * 9
    assert read(start + "0,5\t4\t\nSum\t9\t\n" + "\t\t\n" * 30)[:, 0].tolist() == [1.234, *[2, 3] * 9, 0.5]
    assert "line 39, column 'u' holds '0.5'" in refusal(read, start + "0.5\t4\t\n")


@pytest.mark.parametrize("seed", range(30))
def test_random_layouts_give_the_same_numbers(read, seed):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(rng.integers(2, 300), 3)) * 10.0 ** rng.integers(-9, 9)
    table[1:-1][rng.random((len(table) - 2, 3)) < 0.3] = NAN
    separator, mark = [(",", "."), (";", ","), ("\t", ","), (", ", "."), ("  ", ".")][seed % 5]
    gap = "NaN" if separator == "  " else ""
    quote, end = rng.choice(["", '"']), rng.choice(["\n", "\r\n", "\r"])
    cells = [[gap if np.isnan(x) else repr(x).replace(".", mark) for x in row] for row in table.tolist()]
    lines = [separator.join(quote + cell + quote for cell in row) for row in [["Y", "w", "u"], *cells]]
    text = end.join(["Test 7"] * rng.integers(3) + lines)
    assert_array_equal(read(text.encode(rng.choice(["utf-8", "utf-16"]))), table[:, [2, 0]])


def test_a_file_past_the_size_limit_is_refused_before_it_is_read(tmp_path):
    with (tmp_path / "huge.csv").open("w") as file:
        file.write("u,y\n1,2\n3,4,5,6,7\n")
        file.truncate(9 * 10**9)
    with pytest.raises(InputError, match="larger than 8 GB"):
        read_record(tmp_path / "huge.csv", ["u", "y"])

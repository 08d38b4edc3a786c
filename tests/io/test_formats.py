"""One record in every form that people keep it in."""

import bz2
import datetime as dt
import decimal
import gzip
import lzma
import zipfile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

from islands import PLANTS, InputError, load_model, read_record
from tests.cli.test_commands import islands

ROWS = 60
U, Y = (signal.round(5) for signal in PLANTS["B"].record(ROWS, 0).signals.values())
T = np.arange(ROWS) * 0.5
STAMPS = [dt.datetime(2024, 2, 1, 23, 59, 50) + dt.timedelta(seconds=t) for t in T]
MATRIX = np.column_stack([T, U, Y])
FRAME = pd.DataFrame({"time": T, "u": U, "y": Y})


def text(top, row, bottom="", encoding="utf-8", commas=False):
    rows = "".join(row.format(t=t, u=u, y=y, at=at) for (t, u, y), at in zip(MATRIX.tolist(), STAMPS, strict=True))
    return lambda path: path.write_bytes((top + (rows.replace(".", ",") if commas else rows) + bottom).encode(encoding))


def workbook(rows, **others):
    def write(path):
        book = openpyxl.Workbook()
        book.active.append(["Notes on the test"])
        for name, content in {"Data": rows, **others}.items():
            sheet = book.create_sheet(name)
            for row in content:
                sheet.append(row)
        book.save(path)

    return write


def shifted(rows):
    return [[], [None, "Run 7", 2024], [], *([None, *row] for row in rows)]


def packed(pack):
    return lambda path: path.write_bytes(pack(FRAME.to_csv(index=False).encode()))


def zipped(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("logs/run.csv", FRAME.to_csv(index=False))
        archive.writestr("__MACOSX/logs/._run.csv", "\0")


def format_7_3(path):
    """As MathWorks describes it: HDF5 after a header of 512 bytes, with each structure array stored field by field."""
    with h5py.File(path, "w", userblock_size=512) as file:

        def stored(place, values, kind="double"):
            file.create_dataset(place, data=np.atleast_2d(values)).attrs["MATLAB_class"] = np.bytes_(kind)
            return file[place].ref

        stored("run/t", T)
        names = [[stored(f"#refs#/n{name}", np.uint16([[ord(name)]]), "char")] for name in "uy"]
        file.create_dataset("run/signals/label", data=names, dtype=h5py.ref_dtype)
        file.create_dataset(
            "run/signals/values", data=[[stored("#refs#/a", U)], [stored("#refs#/b", Y)]], dtype=h5py.ref_dtype
        )
        stored("u", np.uint32([3707764736, 2, 1, 1, 1, 1]), "table")
        file["u"].attrs["MATLAB_object_decode"] = 3
        file["y"] = h5py.ExternalLink("elsewhere.h5", "/y")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def structures(*rows):
    return np.array([tuple(row.values()) for row in rows], [(field, object) for field in rows[0]])


LONG = FRAME.assign(other=1.0).melt("time", var_name="Tag", value_name="Value")
SHEET = [["t", "u", "y"], *MATRIX.tolist()]
NAMED = {
    "clean.csv": text("t,u,y\n", "{t},{u},{y}\n"),
    "german.csv": text(
        "Prüfstand 3;;\r\n\r\nZeit [s];U;Y;\r\ns;V;°C;\r\n", "{t};{u};{y};\r\n", ";;;\r\n", "cp1252", True
    ),
    "empty rows.csv": text("Time (s),u,y\n", "{t},{u},{y}\n,,\n"),
    "capitals.tsv": text("T\tU\tY\n", "{t}\t{u}\t{y}\n", encoding="utf-16"),
    "aligned.dat": text("% t u y\n", " {t:8} {u:10}\t{y:10}\n"),
    "logger.xls": text("t\tu\ty\n", "{t}\t{u}\t{y}\n"),
    "iso.csv": text("timestamp,u,y\n", "{at:%Y-%m-%dT%H:%M:%S.%f}+01:00,{u},{y}\n"),
    "american.csv": text("Date/Time,u,y\n", "{at:%m/%d/%Y %I:%M:%S.%f %p},{u},{y}\n"),
    "date and time.csv": text("Datum;Zeit;u;y\n", "{at:%d-%m-%y};{at:%H:%M:%S.%f};{u};{y}\n", commas=True),
    "clock.csv": text("time,u,y\n", "{at:%H:%M:%S.%f},{u},{y}\n"),
    "datestr.csv": text("time,u,y\n", "{at:%d-%b-%Y %H:%M:%S.%f},{u},{y}\n"),
    "plain.parquet": FRAME.to_parquet,
    "indexed.parquet": FRAME[["u", "y"]].set_axis(pd.DatetimeIndex(STAMPS, tz="UTC")).to_parquet,
    "typed.parquet": lambda path: pq.write_table(
        pa.table({"Time": list(map(str, STAMPS)), "U": list(map(str, U)), "y": [decimal.Decimal(str(y)) for y in Y]}),
        path,
    ),
    "plain.xlsx": workbook(SHEET),
    "untidy.xlsx": workbook(
        shifted([["When", "Time", "U", "Y"], [None, None, "V", "V"], *zip("x" * ROWS, STAMPS, U, Y, strict=True)])
    ),
    "vectors.mat": lambda path: savemat(path, {"t": T, "u": U[:, None], "y": Y, "gain": 3, "note": "x"}),
    "struct.mat": lambda path: savemat(path, {"run": {"u": U, "y": Y, "Ts": 0.5}}, do_compression=True),
    "others.mat": lambda path: savemat(path, {"pid": {"Ts": 9, "t": 3 * T}, "run": {"u": U, "y": Y}, "Ts": 0.5}),
    "titled.csv": text("Channels,u,y,and more\nTime in s,u,y\n", "{t},{u},{y}\n"),
    "old.mat": lambda path: savemat(path, {"t": T, "u": U, "y": Y}, format="4"),
    "vectors.npz": lambda path: np.savez_compressed(path, time=np.array(STAMPS, "M8[ms]"), u=U.astype(">f8"), y=Y),
    "d.csv.gz": packed(gzip.compress),
    "d.csv.xz": packed(lzma.compress),
    "d.csv.bz2": packed(bz2.compress),
    "d.csv.zst": packed(lambda content: pa.compress(content, "zstd", True)),
    "d.zip": zipped,
    "newest first.csv": lambda path: FRAME.assign(time=STAMPS)[::-1].to_csv(path, index=False),
    "clock digits.csv": text("time,u,y\n", "{at:%H%M%S.%f},{u},{y}\n"),
    "coarse stamps.csv": text("time,u,y\n", "{at:%Y-%m-%d %H:%M:%S},{u},{y}\n"),
    "rows twice.csv": text("time,u,y\n", "{t},{u},{y}\n" * 2),
    "unnamed stamps.csv": text("Nr;Tag;Uhr;u;y\n", "1;{at:%d.%m.%Y};{at:%H:%M:%S.%f};{u};{y}\n"),
    "long.csv": text(
        "Historian export\nPoint,Stamp,Quality,Reading\n", "u,{at},192,{u}\nz,{at},0,on\ny,{at},192,{y}\n"
    ),
    "long by tag.parquet": LONG.to_parquet,
    "long.xlsx": workbook([list(LONG), *LONG[::-1].values.tolist()]),
    "v73.mat": format_7_3,
    "channels.mat": lambda path: savemat(
        path,
        {"rec": {"X": {"Name": "", "Data": T}, "Y": structures({"Name": "u", "Data": U}, {"Name": "y", "Data": Y})}},
    ),
    "samples.mat": lambda path: savemat(path, {"log": structures(*FRAME.to_dict("records"))}),
    "records.npy": lambda path: np.save(path, FRAME.to_records(index=False)),
}
HEADERLESS = {
    "bare.csv": text("", "{t},{u},{y}\n"),
    "bare german.csv": text("Messung 3\n", "{t};{u};{y};\n", commas=True),
    "bare dated.csv": text("", "{at},{u},{y}\n"),
    "bare.dat": lambda path: np.savetxt(path, MATRIX, header="three columns of 60 rows"),
    "bare commas.dat": text("", "  {t}  {u} \t{y}\n", commas=True),
    "bare.xlsx": workbook(MATRIX.tolist()),
    "matrix.mat": lambda path: savemat(path, {"data": MATRIX.T}),
    "matrix.npy": lambda path: np.save(path, MATRIX),
}
FORMS = NAMED | HEADERLESS


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_record(tmp_path, name):
    FORMS[name](tmp_path / name)
    record = read_record(tmp_path / name, ["u", "y"], columns=["t", "u", "y"] if name in HEADERLESS else ())
    assert_array_equal(record.stack(["u", "y"]), [U, Y])
    assert (record.sample_time, len(record.breaks)) == (0.5, 0)


def test_every_form_gives_one_model_file(tmp_path, monkeypatch):
    monkeypatch.setattr("islands.cli.identification.write_fit_report", print)
    monkeypatch.setattr("islands.jobs.resumable.with_best_linear", lambda job, fit: fit)
    for name, write in FORMS.items():
        write(tmp_path / name)
        flags = ["--inputs=u", "--outputs=y", "--ny=1", "--nu=1", "--generations=5", "--islands=1", "--no-refine"]
        flags += ["--columns=t,u,y"] * (name in HEADERLESS)
        assert islands("fit", tmp_path / name, *flags, "--out", tmp_path / f"run {name}") == 0
    assert len({path.read_bytes() for path in tmp_path.glob("run */model.json")}) == 1
    assert load_model(tmp_path / "run clean.csv").sample_time == 0.5


@pytest.mark.parametrize("name", HEADERLESS)
def test_columns_without_a_header_are_numbered_and_never_guessed(tmp_path, name):
    FORMS[name](tmp_path / name)
    assert_array_equal(read_record(tmp_path / name, ["c2", "c3"]).stack(["c2", "c3"]), [U, Y])
    with pytest.raises(InputError, match="no column 'u'"):
        read_record(tmp_path / name, ["u", "y"])
    with pytest.raises(InputError, match=r"gives 2 names, but .* has 3 columns"):
        read_record(tmp_path / name, ["u", "y"], columns=["u", "y"])


def test_empty_and_error_cells_of_a_sheet_are_gaps_and_what_is_left_out_is_said(tmp_path):
    workbook(shifted([["u", "y", "note"], [1, "#DIV/0!"], [None, 2.5], [True, "3.5", "x"]]))(tmp_path / "d.xlsx")
    record = read_record(tmp_path / "d.xlsx", ["u", "y"])
    assert_array_equal(record.stack(["u", "y"]), [[1, np.nan, 1], [np.nan, 2.5, 3.5]])
    assert record.note == (
        "3 rows of 'u', 'y'; no time column; gaps: 2 row(s) with empty cells; "
        "left out: 1 line(s) above the table and the sheet(s) 'Sheet' and the column(s) 'note'"
    )


def test_one_of_several_sheets_or_structures_is_named_after_a_colon(tmp_path):
    workbook(SHEET, Second=SHEET[:11])(tmp_path / "d.xlsx")
    savemat(tmp_path / "d.mat", {"first": {"u": U, "y": Y}, "Second": {"u": U[:10], "y": Y[:10]}})
    for name in ("d.xlsx", "d.mat"):
        with pytest.raises(InputError, match="name one"):
            read_record(tmp_path / name, ["u", "y"])
        assert read_record(tmp_path / f"{name}:Second", ["u", "y"]).rows == 10
        with pytest.raises(InputError, match="did you mean 'Second'"):
            read_record(tmp_path / f"{name}:Secnd", ["u", "y"])


def test_other_columns_stand_for_the_names_after_a_colon(tmp_path):
    workbook([["u", "y", "u (m/s)", "y2"], [1, 2, 3, 4]], Other=SHEET)(tmp_path / "d.xlsx")
    assert read_record(f"{tmp_path}/d.xlsx:Data:u=u (m/s),y=y2", "uy").stack("uy").tolist() == [[3], [4]]
    with pytest.raises(InputError, match="no named column 'w'"):
        read_record(f"{tmp_path}/d.xlsx:Data:w=y2", "uy")


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("d.xlsx", workbook(shifted([["u", "y"], [1, 2], [3, "open"]])), "line 6, column 'y' holds 'open'"),
        ("d.csv", pd.DataFrame(MATRIX[:, 1:]).to_csv, "may number the columns"),
        ("d.npy", lambda path: np.save(path, np.array([{}], object)), "plain arrays"),
        ("d.npz", lambda path: np.savez(path, u=U, y=Y[:9]), "one length"),
        ("d.npz", lambda path: np.savez(path, u=U * 1j, y=Y), "no column 'u'"),
        ("d.mat", lambda path: path.write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM"), "damaged MATLAB file"),
        ("d.parquet", FRAME.assign(u=STAMPS).to_parquet, "not numbers"),
        ("d.parquet", FRAME.assign(u="on").to_parquet, "data row 1, column 'u' holds 'on'"),
        ("d.parquet", FRAME[:0].to_parquet, "no rows"),
    ],
)
def test_a_mistake_is_named(tmp_path, name, write, cause):
    write(tmp_path / name)
    with pytest.raises(InputError, match=cause):
        read_record(tmp_path / name, ["u", "y"])


@pytest.mark.parametrize(
    "name",
    [
        "plain.parquet",
        "plain.xlsx",
        "d.csv.gz",
        "d.csv.xz",
        "d.zip",
        "v73.mat",
        "struct.mat",
        "vectors.npz",
        "records.npy",
    ],
)
def test_a_cut_or_oversized_file_is_refused(tmp_path, monkeypatch, name):
    FORMS[name](path := tmp_path / name)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="keep a part"):
        patch.setattr("islands.core.records.MAX_ROWS", ROWS - 1)
        read_record(path, ["u", "y"])
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match=name):
        read_record(path, ["u", "y"])

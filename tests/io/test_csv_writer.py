import numpy as np
import pytest
from numpy.testing import assert_array_equal

from islands.io import csv_writer
from islands.io.csv_writer import csv_text, write_csv
from islands.io.tables import read_record

NAMES = ["y", "=1+1", "-x", "+a b", "@c", "\tw", "\rr", "a,b", "a;c", 'say "x"', "two\nlines", "°C", "7", "x'"]


def test_floats_are_short_and_gaps_empty(tmp_path):
    write_csv(tmp_path / "out.csv", {"a,b": np.array([0.1, np.nan, 2]), "y": np.array([-1e-300, 1 / 3, 0])})
    assert (tmp_path / "out.csv").read_bytes() == b'"a,b",y\n0.1,-1e-300\n,0.3333333333333333\n2,0\n'


def test_text_is_neutralised_and_numbers_are_not():
    rows = [["=A1", "+x", "-2", "@x", "\tx", "\rx"], ["u[k]", -2.5, np.float64(0.1), 3, np.nan]]
    assert csv_text(rows) == "'=A1,'+x,'-2,'@x,\"'\tx\",\"'\rx\"\nu[k],-2.5,0.1,3,\n"


@pytest.mark.parametrize("seed", range(60))
def test_what_is_written_reads_back(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(csv_writer, "_PIECE_ROWS", 4)
    rng = np.random.default_rng(seed)
    names = rng.choice(NAMES, size=1 + seed % 3, replace=False).tolist()
    shape = (len(names), rng.integers(1, 12))
    table = rng.normal(size=shape) * 10.0 ** rng.integers(-300, 300, size=shape)
    table[rng.random(shape) < 0.5] = np.nan
    write_csv(tmp_path / "out.csv", dict(zip(names, table, strict=True)))
    assert_array_equal(read_record(tmp_path / "out.csv", names).stack(names), table)
    assert_array_equal(read_record(tmp_path / "out.csv", names[-1:]).stack(names[-1:]), table[-1:])

"""The readers on random tables."""

import csv
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.parquet as parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from islands import InputError, read_record, write_csv

values = st.floats(allow_nan=False, allow_infinity=False)
tables = st.lists(st.tuples(values, values), min_size=2, max_size=8).map(np.array)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@given(
    table=tables,
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoted=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_python_s_csv_module_writes_is_read_exactly(folder, table, separator, ending, quoted, encoding):
    with (folder / "d.csv").open("w", newline="", encoding=encoding) as file:
        quoting = csv.QUOTE_ALL if quoted else csv.QUOTE_MINIMAL
        csv.writer(file, delimiter=separator, lineterminator=ending, quoting=quoting).writerows(
            [["u", "y"], *table.tolist()]
        )
    assert_array_equal(read_record(folder / "d.csv", "uy").stack("uy"), table.T)


@given(table=tables, gaps=st.sets(st.integers(0, 15), max_size=3))
def test_our_csv_and_parquet_give_the_same_numbers_and_gaps(folder, table, gaps):
    table = np.vstack([table, [[1.0, 2.0]]])
    table.flat[[gap for gap in gaps if gap < table.size - 2]] = np.nan
    columns = dict(zip("uy", table.T, strict=True))
    write_csv(folder / "d.csv", columns)
    parquet.write_table(pa.table(columns), folder / "d.parquet")
    for name in ("d.csv", "d.parquet"):
        assert_array_equal(read_record(folder / name, "uy").stack("uy"), table.T)


@given(text=st.text('tuy01.,;-e: "\n\r\t\x00é', max_size=40))
def test_any_text_is_read_or_refused_in_words(folder, text):
    (folder / "d.csv").write_text("t,u,y\n" + text)
    with suppress(InputError):
        assert not np.isinf(read_record(folder / "d.csv", "uy").stack("uy")).any()

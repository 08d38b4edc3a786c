import numpy as np
import pyarrow.parquet as parquet
import pytest

from islands import load_model, read_record
from islands.io.csv_writer import write_csv
from tests.cli.test_commands import islands, one_line
from tests.kernel.builders import PLANT, ROUGH


@pytest.fixture
def fit(tmp_path):
    write_csv(tmp_path / "few.csv", PLANT.record(20, 1).signals)
    write_csv(tmp_path / "prior.csv", ROUGH.record(40, 3).signals)
    flags = ["--inputs", "u", "--outputs", "y", "--method", "kernel", "--regressors", "y[k-1],u[k-1]", "--runs", 3]
    return ["fit", tmp_path / "few.csv", "--prior", tmp_path / "prior.csv", "--generations", 20, *flags]


@pytest.mark.parametrize("flags", [["--preset", "paper"], ["--loss", "worst", "--topology", "ring"]], ids=str)
def test_one_seed_gives_the_same_bytes_in_process_and_on_ray(fit, tmp_path, flags):
    for workers in (1, 2):
        assert islands(*fit, *flags, "--workers", workers, "--out", tmp_path / str(workers)) == 0
    for name in ("model.json", "front.parquet", "history.parquet", "migrations.parquet"):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes()
    assert bool(parquet.read_table(tmp_path / "1/migrations.parquet").num_rows) == ("ring" in flags)


@pytest.mark.parametrize("front", ["nsga2", "exact"])
def test_a_kernel_model_goes_through_every_command(fit, tmp_path, capsys, front):
    run, data, out = tmp_path / "run", tmp_path / "few.csv", tmp_path / "o.csv"
    assert islands(*fit, "--front", front, "--out", run) == 0
    assert {"measured", "pooled", "chosen"} <= set(capsys.readouterr().out.split())
    assert islands("pick", run, 1, "--out", tmp_path / "m.json") == 0
    model, record = load_model(tmp_path / "m.json"), read_record(data, "uy")
    listed = parquet.read_table(run / "front.parquet")["measured_error"][0].as_py()
    assert model.rmse([record], 1)["y"] == pytest.approx(listed, rel=1e-5)
    for command, steps in (("simulate", None), ("predict", 1)):
        assert islands(command, tmp_path / "m.json", data, "--out", out) == 0
        np.testing.assert_array_equal(read_record(out, "y").signals["y"], model.predict(record, steps)["y"])
    assert islands("export", tmp_path / "m.json") == 0
    assert repr(model.equations[0].weights[-1]) in capsys.readouterr().out
    assert islands("export", run, "--to", "csv") == 2
    assert "--to text" in one_line(capsys)


def test_the_small_sample_demo_predicts_its_plant(tmp_path):
    assert islands("demo", "--method", "kernel", "--out", tmp_path / "demo") == 0
    assert load_model(tmp_path / "demo").rmse([PLANT.record(300, 5)], 1)["y"] < 3 * PLANT.equation_noise

import json

import numpy as np
import pytest

from islands import InputError, KernelModel, Record, Sample, load_model, save_model
from islands.families.kernel.model import KernelEquation
from islands.fitting.evidence.basis import Basis

GENERATOR = np.random.default_rng(0)
RANGES = dict.fromkeys("uab", (-1.0, 1.0))
RECORD = Record(dict(zip("uab", GENERATOR.uniform(-1, 1, (3, 25)), strict=True)))


def random_equation(output, centres, *regressors):
    size = len(regressors)
    basis = Basis(GENERATOR.normal(size=(centres, size)), GENERATOR.normal(size=(size, size)), 1.7)
    return KernelEquation.of(
        output, [Sample(*each) for each in regressors], basis, GENERATOR.uniform(-1, 1, centres), RANGES
    )


MODEL = KernelModel(
    ("u",),
    (random_equation("a", 7, ("a", 1), ("b", 2), ("u", 0)), random_equation("b", 4, ("a", 1), ("b", 1))),
    RANGES,
)


def plain_run(start, stop):
    signals = {name: values.copy() for name, values in RECORD.signals.items()}
    for k in range(start, stop):
        for each in MODEL.equations:
            point = np.array([signals[r.signal][k - r.lag] for r in each.regressors])
            near = np.exp(-np.sum(((point - each.centres) @ np.array(each.metric)) ** 2, axis=1) / each.bandwidth)
            signals[each.output][k] = near @ each.weights / near.sum()
    return signals


def test_simulation_and_prediction_agree_with_the_definition():
    for name in "ab":
        np.testing.assert_allclose(MODEL.simulate(RECORD)[name], plain_run(2, 25)[name], atol=1e-12)
        for steps in (1, 3, 99):
            expected = [plain_run(max(2, k - steps + 1), k + 1)[name][k] for k in range(25)]
            np.testing.assert_allclose(MODEL.predict(RECORD, steps)[name], expected, atol=1e-12)


def test_a_saved_model_comes_back_whole(tmp_path):
    save_model(MODEL, tmp_path / "m.json")
    assert load_model(tmp_path / "m.json") == MODEL


@pytest.mark.parametrize(
    "damage",
    [
        {"weights": [1.0]},
        {"centres": [[0.0]] * 7},
        {"metric": []},
        {"bandwidth": 0},
        {"regressors": [{"signal": "a", "lag": 0}] * 3},
        {"regressors": [{"signal": "z", "lag": 1}] * 3},
    ],
    ids=lambda damage: next(iter(damage)),
)
def test_a_damaged_file_never_reaches_a_kernel(tmp_path, damage):
    save_model(MODEL, tmp_path / "m.json")
    document = json.loads((tmp_path / "m.json").read_text())
    document["equations"][0] |= damage
    (tmp_path / "m.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path / "m.json")

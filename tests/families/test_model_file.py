import json
from contextlib import suppress
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from islands import Equation, Factor, IslandsError, NarxModel, Series, Term, as_c, check_model
from islands.families.model_file import model_from_json, model_to_json
from islands.families.registry import families
from tests.export.models import MODELS, record_for

numbers = st.floats(-3, 3, allow_subnormal=False)


@st.composite
def models(draw):
    """Any names, with up to two hidden signals and two outputs in any order."""
    first, *defined = draw(st.lists(st.text(max_size=4), min_size=2, max_size=5, unique=True))
    hidden, known_now, equations = draw(st.sets(st.sampled_from(defined), max_size=len(defined) - 1)), [first], []

    def is_known(factor):
        return factor.lag or factor.series.signal in known_now

    for name in defined:
        shapes = st.sampled_from(["plain", "abs", "sign", "sqrt", "max", "min", "tanh"])
        series = st.builds(
            Series, st.sampled_from([first, *defined]), shapes, st.booleans(), numbers, st.floats(0.5, 2)
        )
        factors = st.builds(Factor, series, st.integers(0, 3), st.integers(1, 2)).filter(is_known)
        terms = draw(st.lists(st.builds(Term, numbers, st.lists(factors, max_size=2).map(tuple)), max_size=3))
        equations.append(Equation(name, tuple(terms), name in hidden))
        known_now.extend([name] * (name in hidden))
    ranges = dict.fromkeys([first, *defined], (-1.0, 1.0))
    return NarxModel((first,), tuple(equations), ranges, draw(st.none() | st.floats(1e-6, 1e6)))


@given(models())
def test_any_equations_keep_the_contract_which_includes_their_file(model):
    check_model(model)


@pytest.mark.parametrize("name", MODELS)
def test_the_sample_models_keep_the_contract(name):
    check_model(MODELS[name]())


def test_the_sample_models_cover_every_family():
    assert {build().method for build in MODELS.values()} == families().keys()


@cache
def file_of(name):
    return model_to_json(MODELS[name]())


json_values = st.recursive(
    st.none() | st.booleans() | st.sampled_from([0, -1, 2, 501, 10**30, 0.5, "u", "y", ""]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["u", "lag"]), inner, max_size=1),
    max_leaves=3,
)


@settings(max_examples=300)
@given(st.sampled_from(list(MODELS)), st.data())
def test_a_file_with_one_value_changed_is_refused_in_words_or_runs(name, data):
    holder = document = json.loads(file_of(name))
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not (holder[key] and isinstance(holder[key], dict | list)) or not data.draw(st.integers(0, 5)):
            break
        holder = holder[key]
    holder[key] = data.draw(json_values)
    with suppress(IslandsError):
        model = model_from_json(json.dumps(document), "m")
        assert model_from_json(model_to_json(model), "m") == model and "_step(" in as_c(model)
        assert list(model.simulate(record_for(model, 30))) == list(model.outputs)

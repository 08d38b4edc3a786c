"""The figures of a model's single equations: each static curve, and each filter's frequency response."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from islands.core.equation import AnyEquation
from islands.core.evaluation import evaluate
from islands.core.expressions import Expression, Operation, Sample, Summand, nodes
from islands.families.model import Model
from islands.report.figures import Figure, Picture, colour
from islands.report.linear_figures import BELOW_SLOWEST, LOWEST_FREQUENCY, frequency_label

_POINTS, _MOST_SOURCES = 400, 8


def block_figures(model: Model[Any]) -> Iterator[Picture]:
    for equation in model.equations:
        yield from _curve(model, equation)
        yield from _frequency_response(model, equation)


def frequency_responses(equation: AnyEquation, cycles: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """From each signal that it reads, by its linear terms alone, at frequencies in cycles a sample."""
    sums: dict[str, Any] = {}
    for term in equation.summands:
        if len(read := _samples_in(term.product)) and _is_linear(term):
            wave = evaluate(term.product, lambda sample: np.exp(-2j * np.pi * cycles * sample.lag))
            name = read.pop().signal
            sums[name] = sums.get(name, 0) + term.coefficient * (wave - evaluate(term.product, lambda _: 0.0))
    own = sums.pop(equation.output, 0)
    return {name: each / (1 - own) for name, each in sums.items()}


def _samples_in(expression: Expression) -> set[Sample]:
    return {node for node in nodes(expression) if isinstance(node, Sample)}


def _is_linear(term: Summand) -> bool:
    """In one signal, as a sample or a difference of two is."""
    names = {node.name for factor in term.factors for node in nodes(factor) if isinstance(node, Operation)}
    return len(term.factors) == 1 and names <= {"+", "-"} and len({s.signal for s in _samples_in(term.product)}) == 1


def _curve(model: Model[Any], equation: AnyEquation) -> Iterator[Picture]:
    """The sum of its terms in one sample alone, for each sample that it bends."""
    alone: dict[Sample, list[Summand]] = {}
    for term in equation.summands:
        if len(read := _samples_in(term.product)) == 1:
            alone.setdefault(read.pop(), []).append(term)
    for sample, terms in alone.items():
        if all(map(_is_linear, terms)):
            continue
        x, is_whole = np.linspace(*model.ranges[sample.signal], _POINTS), len(equation.reads) == 1
        parts = [term.coefficient * evaluate(term.product, lambda _, x=x: x) for term in terms]  # type: ignore[misc]
        y = sum(parts) + is_whole * sum(term.coefficient for term in equation.summands if not term.factors)
        target = str(Sample(equation.output))
        label = target if is_whole else f"its part in {target}"
        figure = Figure(str(sample), label, heights=[180])
        figure.line(x, y, colour(0))
        yield figure.picture(f"The curve by which {equation.output} reads {sample}, over the range seen in training.")


def _frequency_response(model: Model[Any], equation: AnyEquation) -> Iterator[Picture]:
    if not any(word in equation.role for word in ("filter", "integrator")) or not (
        equation.hidden or equation.output in equation.signals or len(equation.signals) == 1
    ):
        return
    cycles = np.geomspace(LOWEST_FREQUENCY, 0.5, 5 * _POINTS)
    with np.errstate(all="ignore"):
        responses = dict(list(frequency_responses(equation, cycles).items())[:_MOST_SOURCES])
        gains = 20 * np.log10(np.abs(np.array(list(responses.values()))))
    if not responses:
        return
    moved = (np.abs(gains - gains[:, :1]) > 3).any(axis=0)
    shown = cycles >= cycles[moved.argmax() if moved.any() else -1] / BELOW_SLOWEST
    figure = Figure(frequency_label(model.sample_time), "gain, dB", heights=[180], type="log", dtick=1)
    for number, gain in enumerate(gains):
        figure.line(cycles[shown] / (model.sample_time or 1), gain[shown], colour(number))
    caption = f"The frequency response of {equation.output}" + (
        "." if equation.role == "filter" else ", by its linear terms."
    )
    legend = [(f"from {name}", colour(number)) for number, name in enumerate(responses)]
    yield figure.picture(caption, legend)

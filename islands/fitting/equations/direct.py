"""What each parameter and each link does to an equation directly, on one tile of rows."""

from islands.core.arrays import Floats
from islands.core.compiled import compiled, compiled_lean
from islands.fitting.equations.columns import add_to_column
from islands.fitting.equations.free_runs import FreeRuns, Unknowns, recompute_series
from islands.fitting.equations.links import Links
from islands.fitting.equations.series import fill_slopes, series_argument
from islands.fitting.equations.structure import Structure, equation_writing, series_by_equation


@compiled
def prepare_series(runs: FreeRuns, structure: Structure, unknowns: Unknowns, absent: Structure) -> None:
    """The slopes of the series that can change, and the values of those that only absent terms read."""
    listed, starts = series_by_equation(structure)
    for series in listed[0 if len(unknowns.knots) + len(unknowns.widths) else starts[1] :]:
        fill_slopes(structure.series[series], runs.table, runs.slopes[series])
    listed, starts = series_by_equation(absent)
    for series in listed[starts[1] :]:
        recompute_series(runs, absent, series)


@compiled_lean
def _fill_product(
    table: Floats, structure: Structure, term: int, skipped: int, start: int, scale: float, out: Floats
) -> None:
    """`scale` times the term's factors, but for the one numbered `skipped`, from column `start` on."""
    for k in range(len(out)):
        out[k] = scale
    for f in range(structure.first_factor[term], structure.first_factor[term + 1]):
        if f != skipped:
            values = table[structure.first_series + structure.factor_series[f], start - structure.factor_lag[f] :]
            for k in range(len(out)):
                out[k] *= values[k]


@compiled_lean
def fill_terms(table: Floats, structure: Structure, start: int, history: int, scratch: Floats, columns: Floats) -> None:
    """The effect of each coefficient. `scratch` has the length of the tile."""
    for e in range(len(structure.targets)):
        for t in range(structure.first_term[e], structure.first_term[e + 1]):
            _fill_product(table, structure, t, -1, start, structure.units[e], scratch)
            add_to_column(columns, t, e, history, scratch)


@compiled_lean
def _fill_slope(
    runs: FreeRuns, structure: Structure, term: int, factor: int, start: int, scale: float, out: Floats
) -> None:
    """How `scale` times the term moves with the sample that one of its factors reads."""
    _fill_product(runs.table, structure, term, factor, start, scale, out)
    slopes = runs.slopes[structure.factor_series[factor], start - structure.factor_lag[factor] :]
    for k in range(len(out)):
        out[k] *= slopes[k]


@compiled_lean
def fill_gains(
    runs: FreeRuns, structure: Structure, parameters: Floats, links: Links, start: int, scratch: Floats, gains: Floats
) -> None:
    """The gain of each link, with shape (links, rows)."""
    gains.fill(0.0)
    for e in range(len(structure.targets)):
        for t in range(structure.first_term[e], structure.first_term[e + 1]):
            for f in range(structure.first_factor[t], structure.first_factor[t + 1]):
                series, lag = structure.series[structure.factor_series[f]], structure.factor_lag[f]
                source = equation_writing(structure, series.signal)
                if source >= 0:
                    _fill_slope(runs, structure, t, f, start, parameters[t] * structure.units[e], scratch)
                    for older in range(1 + series.difference):
                        gain, sign = gains[links.numbers[e, source, lag + older]], 1 - 2 * older
                        for k in range(len(scratch)):
                            gain[k] += sign * scratch[k]


@compiled_lean
def fill_shapes(
    runs: FreeRuns, structure: Structure, unknowns: Unknowns, parameters: Floats, start: int, history: int,
    scratch: Floats, columns: Floats,
) -> None:  # fmt: skip
    """The effect of each knot and each width. Their columns follow those of the coefficients."""
    knots = len(unknowns.knots)
    for place in range(knots + len(unknowns.widths)):
        series = unknowns.knots[place] if place < knots else unknowns.widths[place - knots]
        for e in range(len(structure.targets)):
            for t in range(structure.first_term[e], structure.first_term[e + 1]):
                for f in range(structure.first_factor[t], structure.first_factor[t + 1]):
                    if structure.factor_series[f] != series:
                        continue
                    _fill_slope(runs, structure, t, f, start, -parameters[t] * structure.units[e], scratch)
                    for k in range(len(scratch) if place >= knots else 0):
                        scratch[k] *= series_argument(
                            structure.series[series], runs.table, start + k - structure.factor_lag[f]
                        )
                    add_to_column(columns, structure.first_term[-1] + place, e, history, scratch)

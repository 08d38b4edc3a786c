"""Finds bad cells. A cell that looks wrong is bad only if the plant's other signals don't bear it out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from islands.core.arrays import Flags, Floats
from islands.core.bad_cells import BadCells, Fault, cleaned
from islands.core.limits import MAX_DELAY
from islands.core.records import Record, stretches
from islands.core.training import Training, fill_holes
from islands.fitting.choice.adequacy import is_steady
from islands.fitting.noise import fit_noise
from islands.fitting.survey.regression import regress, squares
from islands.fitting.survey.sketch import SKETCH_ROWS, Sketch, sketch
from islands.fitting.survey.suspects import far_values, frozen_stretches, resolution_of, spike_sizes

_LEAST_ROWS = 30  # in fewer, no value is unusual
_EXPLAINED = 0.5  # the share of an excursion that the inputs must account for
_CLEARLY, _STEADY = 3.0, 0.1
_BETTER = 0.9  # the share of a sketch's error that counts as less
_HARMFUL = 0.2  # the share of a model's rough error that spikes must make up to be worth a second fit
_DWARFED = 0.05  # of a free run's squared error
_SHORT = 12


class Screening:
    """Works on the training records end to end, with an empty row between them."""

    def __init__(self, records: Sequence[Record], inputs: Sequence[str], outputs: Sequence[str]) -> None:
        self._records, self._inputs, self._outputs = records, inputs, outputs
        self._firsts = np.cumsum([0] + [record.rows + 1 for record in records])
        self.cells: list[BadCells] = []
        self._sketches: dict[str, Sketch] = {}

    def before_fit(self) -> list[BadCells]:
        """The grossest faults go first, since they would hide the others."""
        if sum(record.rows for record in self._records) >= _LEAST_ROWS:
            with threadpool_limits(1), np.errstate(all="ignore"):  # a sentinel may be the largest float
                for output in self._outputs:
                    self._screen_far_outputs(output)
                for name in self._inputs:
                    self._screen_far_inputs(name)
                for output in self._outputs:
                    self._screen_frozen_output(output)
                for name in self._inputs:
                    self._screen_input_spikes(name)
                for output in self._outputs:
                    self._screen_spikes(output)
                for name in self._inputs:
                    self._screen_frozen_input(name)
        return self.cells

    def confirmed(self, output: str, predictions: Sequence[Floats]) -> list[BadCells]:
        """An output's cells, less the excursions that a fitted model foresees, from its prediction of each record."""
        given, smooth = _joined([record.signal(output) for record in self._records]), self._signal(output)
        fill_holes(smooth, np.isnan(smooth))
        foreseen, found = np.abs(given - _joined(predictions)) < _EXPLAINED * np.abs(given - smooth), []
        for each in (each for each in self.cells if each.signal == output):
            first, record = self._firsts[each.record], self._records[each.record]
            left = _flags(record.rows, each.stretches) & ~(
                foreseen[first : first + record.rows] & (each.fault != "frozen")
            )
            found += [replace(each, stretches=stretches(left))] if left.any() else []
        return found

    def spikes_beside(self, output: str, residuals: Sequence[Floats]) -> list[BadCells]:
        """Those that only a fitted model shows, from its residual on each record. None unless they matter."""
        signal, residual = self._signal(output), _joined(residuals)
        if len(signal) < _LEAST_ROWS:
            return []
        sizes = spike_sizes(residual, float(np.nanmax(signal) - np.nanmin(signal)), resolution_of(signal))
        known = ~np.isnan(residual)
        roughness = squares(np.diff(residual[known])) / 2
        if not squares(sizes) > _HARMFUL * roughness:
            return []
        # Where the model's own error comes in bursts and dwarfs them, another fit without them would end the same.
        rest = np.diff((residual - sizes)[known])[::2]
        is_dwarfed = squares(sizes) < _DWARFED * squares(np.nan_to_num(residual))
        if is_dwarfed and not is_steady(rest):
            return []
        return list(self._located(output, "a spike", sizes != 0))

    def _screen_far_outputs(self, output: str) -> None:
        if (far := far_values(signal := self._signal(output))).any():
            residual = self._residual_without(output, "far from all other values", far)
            middle = np.median(signal[~far & ~np.isnan(signal)])
            far &= ~(np.abs(residual - np.nanmedian(residual)) < _EXPLAINED * np.abs(signal - middle))
            self.cells += self._located(output, "far from all other values", far)

    def _screen_far_inputs(self, name: str) -> None:
        if (far := self._without_rests(name, far_values(self._signal(name)))).any():
            suspects = list(self._located(name, "far from all other values", far))
            if not any(self._answers(output, suspects) for output in self._outputs):
                self.cells += suspects

    def _screen_input_spikes(self, name: str) -> None:
        """A brief pulse is an ordinary input, so it goes only if an output clearly ignores it."""
        if (spikes := self._without_rests(name, _spikes_in(self._signal(name)) != 0)).any():
            if any(self._follows_at_once(output, spikes) for output in self._outputs):
                return
            suspects = list(self._located(name, "a spike", spikes))
            shares = [self._error_without(each, suspects, self._sketch(each, suspects)) for each in self._outputs]
            # A regression also follows the plants that a sketch can't.
            errors = [[self._sketch(each, more).least_error for more in ([], suspects)] for each in self._outputs]
            if min(shares) < _BETTER and all(_BETTER * removed < kept for kept, removed in errors):
                self.cells += suspects

    def _follows_at_once(self, output: str, pulses: Flags) -> bool:
        """Whether it jumps with an input's pulses, by as much as it does with the other steps."""
        signal = self._signal(output)
        own, left = (spike_sizes(s, 0.0, 0.0)[pulses] for s in (signal, self._without_direct_effects(signal, pulses)))
        return squares(left) < _EXPLAINED * squares(own)

    def _without_rests(self, name: str, suspects: Flags) -> Flags:
        """An input's first rows are the rest before a step, if it does nothing after them."""
        for start, stop in (run for run in stretches(suspects) if run[0] in self._firsts):
            later = self._signal(name)[stop : self._firsts[np.searchsorted(self._firsts, start) + 1]]
            others = self._signal(name)[~suspects]
            if len(later := later[~np.isnan(later)]) and np.ptp(later) > _STEADY * (
                np.nanmax(others) - np.nanmin(others)
            ):
                cells = list(self._located(name, "a spike", suspects))
                lags = [lag for output in self._outputs for lag in self._sketch(output, cells).lags.get(name, [])[:1]]
                if any(abs(lag.gain) > 2 * _CLEARLY * lag.gain_error for lag in lags):
                    continue
            suspects[start:stop] = not len(later)
        return suspects

    def _answers(self, output: str, suspects: Sequence[BadCells]) -> bool:
        """Whether it is clearly explained better with some input cells than without, by either sketch."""
        sketches = (self._sketch(output, more) for more in ([], suspects))
        return all(self._error_without(output, suspects, found) > 1 / _BETTER for found in sketches)

    def _error_without(self, output: str, suspects: Sequence[BadCells], found: Sketch) -> float:
        """A sketch's whitened error without some input cells, over that of the best one with them, on equal rows."""
        kept, removed = self._residual(output, self._sketch(output)), self._residual(output, found, suspects)
        observed, spans = 1.0 - np.isnan(kept + removed), np.array([[0, len(kept)]])
        errors = [fit_noise(np.nan_to_num(each), observed, spans)[1] + 1e-300 for each in (kept, removed)]
        return float(np.sqrt(errors[1] / errors[0]))

    def _screen_spikes(self, output: str) -> None:
        if (sizes := _spikes_in(self._signal(output))).any():
            residual = self._residual_without(output, "a spike", sizes != 0)
            unexplained = spike_sizes(self._without_direct_effects(residual, sizes != 0), 0.0, 0.0)
            self.cells += self._located(output, "a spike", unexplained * sizes > _EXPLAINED * sizes**2)

    def _without_direct_effects(self, residual: Floats, suspects: Flags) -> Floats:
        """A sketch has no lag 0, yet an output may follow a pulse at once, as a voltage follows a current."""
        signals = np.array([np.where(suspects, np.nan, residual), *map(self._signal, self._inputs)])
        steps = np.diff(signals)
        steps = steps[:, np.isfinite(steps).all(axis=0)]
        if not self._inputs or steps.shape[1] < _LEAST_ROWS:
            return residual
        return np.asarray(residual - regress(list(steps[1:]), steps[0], robust=True)[1][:-1] @ signals[1:])

    def _screen_frozen_output(self, output: str) -> None:
        """It was frozen if the inputs say that it should have moved."""
        signal = self._signal(output)
        if runs := frozen_stretches(signal):
            residual = self._residual_without(output, "frozen", _flags(len(signal), runs))
            noise = np.nanmedian(np.abs(np.diff(residual[~_flags(len(signal), runs)])))
            moved = [(a, b) for a, b in runs if np.ptp(residual[a:b]) > _CLEARLY * max(noise, resolution_of(signal))]
            self.cells += self._located(output, "frozen", _flags(len(signal), moved))
            # Where every input stands still too, the logger may have hung.
            inputs = np.array([self._signal(name) for name in self._inputs]).reshape(-1, len(signal))
            hung = [(a, b) for a, b in moved if not np.ptp(inputs[:, a:b], axis=1).any()]
            for name, values in zip(self._inputs, inputs, strict=True):
                caught_up = [(a, b) for a, b in hung if values[b] != values[a] and not np.isnan(values[b])]
                self.cells += self._located(name, "frozen", _flags(len(signal), caught_up))

    def _screen_frozen_input(self, name: str) -> None:
        """An input may really be held. It was frozen if an output went on moving as if it weren't."""
        length = self._firsts[-1]
        runs, frozen = frozen_stretches(self._signal(name)), np.zeros(length, bool)
        for output in self._outputs if runs else ():
            found = self._sketch(output, list(self._located(name, "frozen", _flags(length, runs))))
            residual = self._residual(output, found)
            felt = [
                (a + round(lag.delay), b + round(lag.delay)) for lag in found.lags.get(name, [])[:1] for a, b in runs
            ]
            usual = np.nanstd(residual[~_flags(length, felt)])
            for run, (start, stop) in zip(runs, felt, strict=False):
                part = residual[start:stop][~np.isnan(residual[start:stop])]
                frozen[slice(*run)] |= len(part) > 1 and np.sqrt(np.mean(part**2)) > _CLEARLY * usual
        self.cells += self._located(name, "frozen", frozen)

    def _signal(self, name: str, suspects: Sequence[BadCells] = ()) -> Floats:
        return _joined([record.signal(name) for record in cleaned(self._records, (), [*self.cells, *suspects])])

    def _sketch(self, output: str, suspects: Sequence[BadCells] = ()) -> Sketch:
        if (key := repr((output, cells := [*self.cells, *suspects]))) not in self._sketches:
            records = cleaned(self._records, self._inputs, cells)
            training = Training.from_records(records, self._inputs, [output], bridge=True)
            limits = dict.fromkeys(self._inputs, MAX_DELAY), dict.fromkeys(self._inputs, _SHORT)
            self._sketches[key] = sketch(training.sample(SKETCH_ROWS, output), output, *limits)
        return self._sketches[key]

    def _residual_without(self, output: str, fault: Fault, suspects: Flags) -> Floats:
        """Of a sketch that is fitted without the output's suspects, lest they vouch for themselves."""
        return self._residual(output, self._sketch(output, list(self._located(output, fault, suspects))))

    def _residual(self, output: str, found: Sketch, suspects: Sequence[BadCells] = ()) -> Floats:
        """In every row that has the inputs. Suspects are bridged, since a new start would bring errors of its own."""
        parts = []
        for place, record in enumerate(cleaned(self._records, self._inputs, self.cells)):
            inputs = {name: record.signal(name).copy() for name in self._inputs}
            for each in (each for each in suspects if each.record == place):
                if (holes := _flags(record.rows, each.stretches) | np.isnan(inputs[each.signal])).all():
                    inputs[each.signal][:] = np.nanmedian(self._signal(each.signal, suspects))
                else:
                    fill_holes(inputs[each.signal], holes)
            parts.append(record.signal(output).copy())
            simulated = np.full(record.rows, np.nan)
            for start, stop in record.spans(self._inputs):
                simulated[start:stop] = found.respond({n: u[start:stop] for n, u in inputs.items()}, stop - start)
            parts[-1] -= simulated
        return _joined(parts)

    def _located(self, name: str, fault: Fault, flags: Flags) -> Iterator[BadCells]:
        for place, part in enumerate(np.split(flags, self._firsts[1:-1])):
            if part.any():
                yield BadCells(place, name, fault, stretches(part))


def _spikes_in(signal: Floats) -> Floats:
    return spike_sizes(signal, float(np.nanmax(signal) - np.nanmin(signal)), resolution_of(signal))


def _joined(parts: Sequence[Floats]) -> Floats:
    return np.concatenate([np.append(part, np.nan) for part in parts])


def _flags(length: int, runs: Sequence[tuple[int, int]]) -> Flags:
    flags = np.zeros(length, bool)
    for start, stop in runs:
        flags[start:stop] = True
    return flags

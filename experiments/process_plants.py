"""Random process plants, logged as a plant's historian would log them."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from islands import Record

ROWS = 2000


@dataclass(frozen=True)
class Draw:
    record: Record
    clean: Record
    """The same log without its bad cells."""
    offset: float
    """The input at rest."""
    gain: float
    delay: int
    times: np.ndarray
    """The time constants, in samples."""
    excitation: str
    closed_loop: bool
    bad_cells: int
    noise: float
    """The sensor's deviation."""
    wander: float
    """The deviation of the drift's steps."""

    def step_response(self, rows: int) -> np.ndarray:
        return respond(self.gain, self.delay, self.times, np.ones(rows))

    @property
    def horizon(self) -> int:
        """By then the step response has settled."""
        return round(self.delay + 8 * self.times.sum())

    def least_uncertainty(self) -> float:
        """The Cramér-Rao bound on the step response's largest standard error, as a share of its final value.

        It is what an estimator could reach that knew the plant's order and its noise, but not its level.
        """
        u = self.clean.signals["u"] - self.offset
        # A random walk under white noise is whitened by the steady Kalman filter.
        ratio = (self.wander / self.noise) ** 2
        smoothing = 1 + ratio / 2 - np.sqrt(ratio + ratio**2 / 4)
        slopes = np.vstack([self._slopes(u), np.ones(ROWS)])
        white = lfilter([1, -1], [1, -smoothing], slopes) * np.sqrt(smoothing) / self.noise
        covariance, of_step = np.linalg.pinv(white @ white.T, 1e-13)[:-1, :-1], self._slopes(np.ones(self.horizon))
        return float(np.sqrt(np.einsum("it,ij,jt->t", of_step, covariance, of_step).max()) / abs(self.gain))

    def _slopes(self, signal: np.ndarray) -> np.ndarray:
        """Of the response, by the gain, the dead time and each time constant."""
        response = respond(self.gain, self.delay, self.times, signal)
        nudged = [self.times * (1 + 1e-5 * each) for each in np.eye(len(self.times))]
        by_times = [(respond(self.gain, self.delay, times, signal) - response) / 1e-5 for times in nudged]
        return np.array([response, np.diff(response, prepend=0), *by_times])

    def __str__(self) -> str:
        loop = f"{'closed' if self.closed_loop else 'open'} loop, {self.excitation}{', drift' * bool(self.wander)}"
        return f"{loop}, gain {self.gain:.2f}, delay {self.delay}, lags {self.times.round(1)}, {self.bad_cells} bad"


def respond(gain: float, delay: int, times: np.ndarray, signal: np.ndarray) -> np.ndarray:
    """From rest at zero."""
    signal = gain * np.append(np.zeros(delay + 1), signal)[: len(signal)]
    for pole in np.exp(-1 / times):
        signal = lfilter([1 - pole], [1, -pole], signal)
    return signal


def draw(seed: int) -> Draw:
    """Order 1 to 3 and dead time 0 to 300, in open or closed loop, moved by steps or noise, with up to 1% bad cells."""
    generator = np.random.default_rng(seed)

    def spread(low: float, high: float) -> float:
        return float(np.exp(generator.uniform(np.log(low), np.log(high))))

    gain, delay = generator.choice([-1, 1]) * spread(0.3, 5), round(spread(1, 301)) - 1
    times = spread(3, 100) * np.append(1, generator.uniform(0.1, 1, generator.integers(3)))
    closed_loop, drift, total = generator.random() < 0.4, generator.random() < 0.5, delay + times.sum()
    excitation = str(generator.choice(["steps", "steps", "noise"] + ["one step"] * (not closed_loop)))
    if excitation == "steps":
        moves = np.cumsum(generator.uniform(0.5, 1.5, ROWS) * min(total * (4 if closed_loop else 2), ROWS / 4)) - total
        command = np.append(0, generator.uniform(-1, 1, ROWS))[np.searchsorted(np.abs(moves), np.arange(ROWS))]
    elif excitation == "noise":
        pole = np.exp(-1 / spread(0.3, times[0]))
        command = lfilter([np.sqrt(1 - pole**2)], [1, -pole], generator.normal(0, 0.6, ROWS))
    else:
        command = 1.0 * (np.arange(ROWS) >= round(spread(1, 200)))
    size = abs(gain) * (0.3 if excitation == "one step" else respond(1, 0, times, command).std())
    noise, wander = spread(0.01, 0.1) * size, drift * spread(0.03, 0.3) * size / np.sqrt(ROWS)
    residual = generator.normal(0, noise, ROWS) + np.cumsum(generator.normal(0, wander, ROWS))
    u = _controlled(gain, delay, times, abs(gain) * command, residual) if closed_loop else command
    y = respond(gain, delay, times, u) + residual
    offset = float(generator.choice([0, 50]))
    clean = {"u": u + offset, "y": y + generator.choice([0, 20, 300])}
    logged, count = {name: signal.copy() for name, signal in clean.items()}, 0
    if generator.random() < 0.5:
        count = int(generator.integers(1, ROWS // 100 + 1))
        _spoil(logged, count, generator)
    return Draw(
        Record(logged), Record(clean), offset, gain, delay, times, excitation, closed_loop, count, noise, wander
    )


def _controlled(gain: float, delay: int, times: np.ndarray, set_point: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """The input that a PI controller gives, tuned by Skogestad's rule."""
    ordered = np.sort(times)[::-1]
    lag = ordered[0] + ordered[1:2].sum() / 2
    dead = max(delay + 1 + times.sum() - lag, lag / 5)
    proportional, reset = lag / (2 * dead * gain), min(lag, 8 * dead)
    controller = proportional * np.array([1 + 1 / reset, -1]), np.array([1.0, -1.0])
    poles = np.exp(-1 / times)
    plant = gain * np.prod(1 - poles) * np.append(np.zeros(delay + 1), 1), np.poly(poles)
    loop = np.polynomial.polynomial.polyadd(np.convolve(controller[1], plant[1]), np.convolve(controller[0], plant[0]))
    return lfilter(np.convolve(controller[0], plant[1]), loop, set_point - residual)


def _spoil(signals: dict[str, np.ndarray], count: int, generator: np.random.Generator) -> None:
    kind, rows = generator.choice(["sentinels", "spikes", "frozen"]), generator.choice(ROWS, count, replace=False)
    if kind == "sentinels":
        for row in rows:
            signals[generator.choice(["u", "y"])][row] = -9999
    elif kind == "spikes":
        signals["y"][rows] += generator.choice([-1, 1], count) * generator.uniform(0.3, 2, count) * np.ptp(signals["y"])
    else:
        signals["y"][rows[0] : rows[0] + count] = signals["y"][rows[0]]

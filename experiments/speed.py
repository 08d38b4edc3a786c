"""Search speed beside Operon, and simulation speed beside fastcan, on one core."""

import statistics
import time
import timeit
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from harness import ask_peer, parser_with_peers, pin_to_one_core

from islands import PLANTS, Equation, Factor, FitSettings, NarxModel, Series, Term, optimise
from islands.core.training import Training
from islands.families.family import SearchRequest

PLANT = PLANTS["D"]
LAG = 4
SEEDS = range(5)


class KeptSearch:
    """Runs a fit's search in process, and keeps it for its counts."""

    def __init__(self, settings: FitSettings) -> None:
        self.settings = settings

    def run_all(self, requests: Iterable[SearchRequest]) -> list[Any]:
        """The first is the one by the free run."""
        listed = list(requests)
        self.search = listed[0].search
        return [optimise(each.search, each.aside or self.settings) for each in listed]

    def each(self, function: Callable[[Any], Any], arguments: Iterable[Any]) -> list[Any]:
        return list(map(function, arguments))


def our_rate(rows: int, seed: int, refine: bool = False) -> float:
    """New one-step fits per second, from empty caches, with set-up, migration and the final choice included."""
    record = PLANT.record(rows + LAG, seed)
    settings = FitSettings(ny=LAG, nu=LAG, generations=300, search_rows=rows, workers=1, seed=seed, refine=refine)
    began = time.perf_counter()
    settings.family.fit(Training.from_records([record], ["u"], ["y"]), settings, searches := KeptSearch(settings))
    return searches.search.structures_fitted / (time.perf_counter() - began)


def operon_rate(peers: Path, rows: int, seed: int) -> float:
    signals = {name: values.tolist() for name, values in PLANT.record(rows + LAG, seed).signals.items()}
    return float(ask_peer(peers, "operon_rate.py", **signals, lag=LAG, generations=10, seed=seed))


def compare_search(peers: Path) -> None:
    our_rate(300, seed=0, refine=True)  # loads the compiled code
    print("Candidates fitted per second, median of 5 seeds. Operon fits general trees, which is a harder job.")
    for rows in (300, 10_000):
        ours = statistics.median(our_rate(rows, seed) for seed in SEEDS)
        theirs = statistics.median(operon_rate(peers, rows, seed) for seed in SEEDS)
        print(f"  {rows:>6} rows: islands {ours:,.0f}, Operon {theirs:,.0f}, {ours / theirs:.0f} times")
        refining = our_rate(rows, seed=0, refine=True)
        print(f"{'':15}with free-run refinement, as by default: {refining:,.0f}, {refining / theirs:.1f} times")


def compare_simulation(peers: Path) -> None:
    record = PLANTS["B"].record(50_000, seed=0)
    peer = ask_peer(peers, "fastcan_simulation.py", **{n: v.tolist() for n, v in record.signals.items()})
    terms = [Term(c, tuple(Factor(Series(name), lag) for name, lag in factors)) for c, factors in peer["terms"]]
    ranges = {name: (values.min(), values.max()) for name, values in record.signals.items()}
    model = NarxModel(("u",), (Equation("y", tuple(terms)),), ranges)
    np.testing.assert_allclose(model.simulate(record)["y"], peer["simulated"], atol=1e-9)
    ours, theirs = min(timeit.repeat(lambda: model.simulate(record), number=1, repeat=5)), peer["seconds"]
    print(
        f"Free run of one {len(terms)}-term model over {record.rows:,} rows: islands {ours * 1e3:.1f} ms, "
        f"fastcan {theirs * 1e3:.0f} ms, {theirs / ours:.0f} times"
    )


if __name__ == "__main__":
    arguments = parser_with_peers(__doc__).parse_args()
    pin_to_one_core()
    compare_search(arguments.peers)
    compare_simulation(arguments.peers)

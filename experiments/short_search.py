"""A short search on the Silverbox beside fastcan's grid search, on one core."""

import statistics
from pathlib import Path

from accuracy import ours, theirs
from datasets import DATA_SETS
from harness import parser_with_peers, pin_to_one_core, verdict

GENERATIONS = 15

if __name__ == "__main__":
    parser = parser_with_peers(__doc__)
    parser.add_argument("data", type=Path, help="the folder of the data sets")
    arguments, silverbox = parser.parse_args(), DATA_SETS["silverbox"]
    pin_to_one_core()
    ours(DATA_SETS["dryer"], arguments.data, generations=5)  # loads the compiled code
    runs = [ours(silverbox, arguments.data, seed=seed, generations=GENERATIONS) for seed in range(5)]
    peer = theirs(silverbox, arguments.data, arguments.peers, "fastcan_grid.py")["fastcan_multi_step"]
    error, seconds = statistics.median(r["rmse"][0] for r in runs), statistics.median(r["seconds"] for r in runs)
    excess, share = error / peer["rmse"][0], seconds / peer["seconds"]
    print(f"Multisine error {error:.4g}, {excess:.3f} of fastcan's (target 1.05: {verdict(excess <= 1.05)})")
    print(f"{seconds:.1f} s, {share:.2f} of fastcan's {peer['seconds']:.1f} s (target 0.2: {verdict(share <= 0.2)})")

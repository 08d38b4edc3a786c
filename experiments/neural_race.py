"""How soon a search reaches the final test error of jax-sysid's neural state-space model, on one core."""

import statistics
from pathlib import Path

from harness import HERE, ask_peer, parser_with_peers, pin_to_one_core
from short_search import ours

from islands import Run, read_study

STATES = {"wiener_hammerstein": 6, "sim_bouc_wen": 3}
GENERATIONS = (20, 40, 80, 160)
SEEDS = 3

if __name__ == "__main__":
    parser = parser_with_peers(__doc__)
    parser.add_argument("data", type=Path, help="the folder of the data sets")
    parser.add_argument("--sets", nargs="+", choices=STATES, default=list(STATES))
    arguments = parser.parse_args()
    study = read_study(HERE / "accuracy.toml", arguments.data)
    pin_to_one_core()
    ours(study.job(Run("dryer", "default", 0)), 0, 0, GENERATIONS[0])  # loads the compiled code
    for name in arguments.sets:
        table, job = study.problems[name].table, study.job(Run(name, "default", 0))
        files = {"train": str(arguments.data / table.train[0]), "test": str(arguments.data / table.test[0])}
        peer = ask_peer(arguments.peers, "jax_sysid_network.py", states=STATES[name], start=table.start, **files)
        print(f"{name}: jax-sysid reaches {peer['rmse']:.3g} in {peer['seconds']:.0f} s", flush=True)
        for generations in GENERATIONS:
            runs = [ours(job, seed, table.start, generations) for seed in range(SEEDS)]
            error, seconds = map(statistics.median, zip(*runs, strict=True))
            share = seconds / peer["seconds"]
            print(f"  {generations} generations: {error:.3g} in {seconds:.1f} s, {share:.3f} of its time", flush=True)
            if error <= peer["rmse"]:
                break

"""Breaks a cluster of two hosts under `islands fit`, and compares the files with an unbroken run's. Run it as root."""

import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from two_hosts import ADDRESS, Hosts, enter_own_network, set_link, two_hosts

from islands import PLANTS, write_csv

RESULTS = ("model.json", "front.parquet", "history.parquet", "migrations.parquet")
SHORT, LONG = 1000, 6000  # generations


class Run:
    def __init__(self, folder: Path, name: str, generations: int = SHORT) -> None:
        self.out, self._generations, self.said = folder / name, generations, []

    def start(self, *placement: str) -> subprocess.Popen[str]:
        """It resumes once there is a checkpoint."""
        data, flags = self.out.with_name("plant.csv"), ["--inputs=u", "--outputs=y", "--ny=2", "--nu=2"]
        fit = ["fit", data, *flags, f"--generations={self._generations}", "--out", self.out]
        arguments = ["resume", self.out] if any(self.out.glob("*.checkpoint")) else fit
        command = [sys.executable, "-m", "islands", *arguments, *(placement or ["--address", ADDRESS, "--patience=8"])]
        self.driver = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        return self.driver

    def until(self, condition: Callable[[], object], pause: float = 0.05) -> None:
        while not condition():
            if self.driver.poll() is not None:
                sys.exit(f"{self.out.name}: the run ended too soon\n{self.driver.communicate()[1]}")
            time.sleep(pause)

    def end(self) -> int:
        self.said += [
            line
            for line in self.driver.communicate()[1].splitlines()
            if not line.startswith(("y: ", "Read ", "Looking ", "Saved "))
        ]
        return self.driver.returncode

    def results(self) -> list[bytes]:
        return [(self.out / name).read_bytes() for name in RESULTS]


def start_on_both(run: Run, hosts: Hosts) -> None:
    run.start()
    run.until(lambda: any(run.out.glob("*-b.checkpoint")) and hosts.actors("far"))


def node_added(run: Run, hosts: Hosts) -> None:
    run.start()
    run.until(lambda: hosts.actors("head"))
    hosts.start("far")
    run.until(lambda: hosts.actors("far"))


def actor_killed(run: Run, hosts: Hosts) -> None:
    start_on_both(run, hosts)
    run.until(lambda: [actor.kill() for actor in hosts.actors("far")])


def driver_killed_20_times(run: Run, hosts: Hosts) -> None:
    generator, torn = random.Random(0), 0
    for kill in range(20):
        run.start()
        if kill % 5 == 4:
            run.until(lambda: hosts.actors("head"))
            run.until(lambda: any(run.out.glob(".*.partial")), pause=0)
        else:
            time.sleep(generator.uniform(0.5, 10))
        run.driver.kill()
        if run.end() >= 0:
            sys.exit(f"the run ended before kill {kill + 1}: {run.said}")
        torn += kill % 5 == 4 and any(run.out.glob(".*.partial"))
    run.said.append(f"{torn} kills fell within the writing of a checkpoint")
    run.start()


def node_killed(run: Run, hosts: Hosts) -> None:
    start_on_both(run, hosts)
    hosts.kill("far")


def link_cut(run: Run, hosts: Hosts) -> None:
    hosts.start("far")
    start_on_both(run, hosts)
    set_link("down")


def head_lost(run: Run, hosts: Hosts) -> None:
    set_link("up")
    run.start()
    run.until(lambda: any(run.out.glob("*-b.checkpoint")))
    hosts.kill("head")
    run.said.append(f"exit status {run.end()}")
    hosts.kill("far")
    hosts.start("head")
    run.start()


def main() -> None:
    enter_own_network()
    with tempfile.TemporaryDirectory() as name, two_hosts() as hosts:
        folder, differing = Path(name), 0
        write_csv(folder / "plant.csv", PLANTS["D"].record(300, seed=0).signals)
        unbroken = {count: Run(folder, f"unbroken {count}", count) for count in (SHORT, LONG)}
        for run in unbroken.values():
            run.start("--workers=1")
        hosts.start("head")
        for mishap in (node_added, actor_killed, driver_killed_20_times, node_killed, link_cut, head_lost):
            generations = LONG if mishap is driver_killed_20_times else SHORT
            run = Run(folder, mishap.__name__.replace("_", " "), generations)
            mishap(run, hosts)
            same = (
                run.end() == unbroken[generations].driver.wait() == 0
                and run.results() == unbroken[generations].results()
            )
            differing += not same
            print(f"{run.out.name}: {'byte-identical' if same else 'DIFFERENT'}", *run.said, sep="\n  ", flush=True)
    sys.exit(differing)


if __name__ == "__main__":
    main()

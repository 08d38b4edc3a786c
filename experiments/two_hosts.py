"""A Ray cluster on two network namespaces with a cable between them, and no way out. It needs root."""

import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

NEAR, FAR = "10.77.0.1", "10.77.0.2"
ADDRESS = f"{NEAR}:6379"


def enter_own_network() -> None:
    """Start this program again in a new network namespace, unless it is in one."""
    if "IN_OWN_NETWORK" not in os.environ:
        command = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-", sys.executable, *sys.argv]
        os.execvpe("unshare", command, os.environ | {"IN_OWN_NETWORK": "1"})


def set_link(state: str) -> None:
    subprocess.run(["ip", "link", "set", "v0", state], check=True)


def kill_tree(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


class Hosts:
    def __init__(self, folder: Path, far_pid: int) -> None:
        self._folder, self._far_pid = folder, far_pid
        self.nodes: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str) -> None:
        """The head, or the node on the far host. Each has one CPU."""
        script, log = Path(__file__).with_name("ray_start.py"), self._folder / f"{name}.log"
        command = [sys.executable, "-u", script, NEAR, "--head", "--port=6379", "--include-dashboard=false"]
        if name == "far":
            apart = ["nsenter", "-t", str(self._far_pid), "-n", "unshare", "-pf", "--mount-proc", "--kill-child"]
            command = [*apart, *command[:3], FAR, f"--address={ADDRESS}"]
        with log.open("w") as file:
            self.nodes[name] = subprocess.Popen([*command, "--num-cpus=1"], stdout=file, stderr=file, cwd=self._folder)
        while "Ray runtime started" not in log.read_text():
            if self.nodes[name].poll() is not None:
                sys.exit(log.read_text())
            time.sleep(0.1)

    def kill(self, name: str) -> None:
        kill_tree(self.nodes[name].pid)
        self.nodes.pop(name).wait()

    def actors(self, name: str) -> list[psutil.Process]:
        found = []
        for process in psutil.Process(self.nodes[name].pid).children(recursive=True):
            with suppress(psutil.Error):
                found += [process] * " ".join(process.cmdline()).startswith("ray::Worker.run")
        return found


@contextmanager
def two_hosts() -> Iterator[Hosts]:
    with tempfile.TemporaryDirectory(prefix="", dir="/tmp") as folder:
        os.environ.update(
            RAY_AUTH_MODE="token",
            RAY_AUTH_TOKEN=secrets.token_hex(32),
            RAY_ENABLE_UV_RUN_RUNTIME_ENV="0",
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
            RAY_TMPDIR=folder,
            RAY_USAGE_STATS_ENABLED="0",
        )
        far = subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; exec sleep infinity"], stdout=subprocess.PIPE)
        hosts = Hosts(Path(folder), far.pid)
        try:
            far.stdout.readline()
            there = f"ip link set lo up && ip addr add {FAR}/24 dev v1 && ip link set v1 up"
            here = f"ip link add v0 type veth peer name v1 netns {far.pid} && ip addr add {NEAR}/24 dev v0"
            subprocess.run(["sh", "-c", f"{here} && nsenter -t {far.pid} -n sh -c '{there}'"], check=True)
            set_link("up")
            yield hosts
        finally:
            for name in list(hosts.nodes):
                hosts.kill(name)
            far.kill()

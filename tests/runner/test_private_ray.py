"""Watches, from outside, a program that uses the private Ray."""

import ipaddress
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from platformdirs import user_cache_path

import islands

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="inspects processes as Linux shows them")


class Program:
    """driver.py, with its own home, working and temporary folders."""

    def __init__(self, scenario, folder, variables, prefix):
        self.folder = folder
        for name in ("home", "t", "work/islands"):
            (folder / name).mkdir(parents=True)
        (folder / "work/islands/__init__.py").write_text("raise ImportError('a folder of the user')")
        root = str(Path(__file__).parents[2])
        own = {"HOME": str(folder / "home"), "TMPDIR": str(folder / "t"), "PYTHONPATH": root}
        with (folder / "stderr").open("w") as stderr:
            self.process = subprocess.Popen(
                [*prefix, sys.executable, str(Path(__file__).with_name("driver.py")), scenario],
                cwd=folder / "work",
                env=os.environ | own | variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
            )
        self.seen = set()

    @property
    def stderr(self):
        return (self.folder / "stderr").read_text()

    def read(self):
        line = self.process.stdout.readline()
        assert line, self.stderr
        return json.loads(line)

    def go_on(self):
        print(file=self.process.stdin, flush=True)

    def finish(self):
        rest, _ = self.process.communicate("\n", timeout=120)
        assert rest == ""
        return self.process.returncode

    def descendants(self):
        found = psutil.Process(self.process.pid).children(recursive=True)
        self.seen.update(found)
        return found

    def commands(self):
        commands = []
        for process in self.descendants():
            with suppress(psutil.NoSuchProcess):
                commands.append(" ".join(process.cmdline()))
        return "\n".join(commands)

    def listeners(self):
        addresses = []
        for process in [psutil.Process(self.process.pid), *self.descendants()]:
            with suppress(psutil.NoSuchProcess):
                addresses += [c.laddr.ip for c in process.net_connections() if c.status == psutil.CONN_LISTEN]
        return addresses

    def ray_folder(self):
        return Path(re.search(r"(/\S*/islands-\w+)/r/", self.commands())[1])

    def survivors(self):
        alive = []
        for process in self.seen:
            with suppress(psutil.NoSuchProcess):
                if process.status() != psutil.STATUS_ZOMBIE and "driver.py" not in str(process.cmdline()):
                    alive.append(process)
        return alive

    def files(self):
        return [path for name in ("home", "t") for path in (self.folder / name).iterdir()]

    def wait_until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert self.process.poll() is None and time.monotonic() < deadline, self.stderr
            time.sleep(0.02)


@pytest.fixture
def launch():
    programs = []

    def start(scenario, variables=None, prefix=()):
        # Short, so that the private Ray takes the program's own TMPDIR.
        folder = Path(tempfile.mkdtemp(prefix="", dir="/tmp"))
        programs.append(Program(scenario, folder, variables or {}, prefix))
        return programs[-1]

    yield start
    for program in programs:
        if program.process.poll() is None:
            for process in program.descendants():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            program.process.kill()
            program.process.communicate()
        shutil.rmtree(program.folder)


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def assert_private(program):
    listeners, commands = program.listeners(), program.commands()
    assert listeners and all(map(is_loopback, listeners)), listeners
    assert "gcs_server" in commands and "dashboard.py" not in commands
    assert program.ray_folder().stat().st_mode & 0o777 == 0o700


def test_a_run_beside_another_ray_is_private_quiet_and_tidy(launch, tmp_path):
    neighbour = launch("once")
    theirs = neighbour.read()["address"]
    long_folder = tmp_path / ("long" * 25)
    long_folder.mkdir()
    program = launch("once", {"RAY_ADDRESS": theirs, "TMPDIR": str(long_folder)})

    worker = program.read()
    assert worker["address"] != theirs
    assert worker["package"] == islands.__file__
    assert_private(program)
    folder = program.ray_folder()

    program.go_on()
    assert program.read() == {"unchanged": True}
    assert program.survivors() == []
    assert not folder.exists()
    assert program.files() == list(long_folder.iterdir()) == []
    assert (program.finish(), program.stderr) == (0, "")

    assert_private(neighbour)
    neighbour.go_on()
    assert neighbour.read() == {"unchanged": True}
    assert neighbour.finish() == 0


def tracing(trace):
    calls = "trace=connect,sendto,sendmsg,sendmmsg"
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-s", "0", "-e", calls, "-o", str(trace)]
    if not shutil.which("strace") or subprocess.run([*strace, "true"], capture_output=True).returncode:
        pytest.skip("strace is absent, or may not trace here")
    return strace


def assert_only_loopback(trace):
    sent = trace.read_text()
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', sent))
    assert addresses and all(map(is_loopback, addresses)), addresses
    assert "htons(53)" not in sent  # a resolver on loopback would pass the question on


def test_nothing_leaves_loopback_even_if_ray_was_imported_first_and_starts_twice(launch, tmp_path):
    trace = tmp_path / "trace"
    program = launch("after_import_then_again_with_an_error", {"RAY_AUTH_MODE": "disabled"}, tracing(trace))
    program.read()
    assert_private(program)
    program.go_on()
    assert program.read() == {"unchanged": True}
    program.go_on()
    assert program.read() == {"generations": 20}
    program.descendants()
    assert program.read() == {"done": True}
    assert program.survivors() == program.files() == []
    assert (program.finish(), program.stderr) == (0, "")
    assert_only_loopback(trace)


@pytest.mark.parametrize(
    ("number", "moment", "status"),
    [(signal.SIGINT, "busy", -signal.SIGINT), (signal.SIGTERM, "busy", 143), (signal.SIGTERM, "starting", 143)],
)
def test_a_signal_leaves_nothing_behind(launch, number, moment, status):
    program = launch("busy")
    if moment == "busy":
        program.wait_until((program.folder / "work/busy").exists)
    program.wait_until(lambda: "gcs_server" in program.commands())
    assert program.files() == [program.ray_folder()]
    program.process.send_signal(number)
    assert program.finish() == status
    assert program.survivors() == program.files() == []
    if number == signal.SIGTERM:
        assert program.stderr == ""


def test_a_failed_start_is_one_line_and_leaves_nothing_behind(launch):
    program = launch("failed_start")
    assert program.read() == {"error": "Ray did not start (no room); one worker runs without it", "running": 0}
    assert (program.finish(), program.files()) == (0, [])


def test_fits_keep_their_ray_and_outlast_a_loss_during_the_hand_over_and_that_of_ray_itself(launch):
    program = launch("fits", {"NUMBA_CACHE_DIR": os.environ.get("NUMBA_CACHE_DIR") or str(user_cache_path("islands"))})
    assert program.read() == {"same": True, "lost": 1, "imported": False}
    assert program.read() == {"same": True, "kept": True}
    assert program.read() == {"same": True, "lost": 1, "left": 0}
    assert program.read() == {"done": True} and program.descendants()
    assert program.finish() == 0 and program.survivors() == program.files() == []
    assert "is replaced" in program.stderr and "goes on in this process" in program.stderr

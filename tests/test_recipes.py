"""The recipes in cluster/. No Ray starts here: the scripts run against stand-ins."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path

import jsonschema
import pytest
import yaml
from packaging.requirements import Requirement

from islands.cli.main import app

ROOT = Path(__file__).parents[1]
RECIPES = ROOT / "cluster"
SCRIPTS = [*RECIPES.glob("*.sh"), RECIPES / "slurm.sbatch"]
HEAD = "127.0.0.1:6379"
AWKWARD = ["fit", "my data.csv", "$(touch made)", "*", ""]

STAND_INS = {
    "ray": """
        [[ -z $BROKEN_RAY ]] || { echo "the port is taken"; exit 1; }
        echo "$RAY_AUTH_MODE $RAY_USAGE_STATS_ENABLED $(stat -c %a "$RAY_AUTH_TOKEN_PATH")$RAY_AUTH_TOKEN" > ray.setting
        for option; do [[ $option != --temp-dir=* ]] || folder=${option#*=}; done
        trap 'echo ray ended >> events; exit 1' TERM
        mkdir "$folder"; printf 127.0.0.1:6379 > "$folder/ray_current_cluster"
        for _ in {1..500}; do sleep 0.02; done""",
    "islands": """
        trap 'sleep 0.1; echo islands saved >> events; exit 143' TERM
        [[ -z $STATUS ]] || exit "$STATUS"
        touch running
        for _ in {1..500}; do sleep 0.02; done""",
    "scontrol": """if [[ $1 == show ]]; then echo " NodeAddr=first Port=1"; else echo "$*" >> events; fi""",
    "getent": 'echo "${ELSEWHERE:-127.0.1.1} STREAM first"',
    "srun": "[[ $* != *getent* ]] || ELSEWHERE=${SEEN_AS-10.0.0.1} exec getent; exec sleep 10",
    "mktemp": """exec "$MKTEMP" -d "$HOME/$(basename "$2")" """,  # keeps Ray's folder out of /tmp
}

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the scripts are for Linux")


def load(name):
    return yaml.safe_load((RECIPES / name).read_text())


class Machine:
    def __init__(self, home):
        self.home, self.token, self._started = home, home / ".ray/auth_token", []
        (home / "bin").mkdir()
        for name, body in STAND_INS.items():
            (home / "bin" / name).write_text(f"#!/usr/bin/env bash\nprintf '%s\\0' \"$@\" > {name}.arguments\n{body}\n")
            (home / "bin" / name).chmod(0o755)
        self._variables = {
            "PATH": f"{home / 'bin'}:{os.environ['PATH']}",
            "HOME": str(home),
            "MKTEMP": shutil.which("mktemp"),
            "RECIPES": str(RECIPES),
            "RAY_AUTH_MODE": "disabled",
            "RAY_AUTH_TOKEN": "another cluster's",
            "SLURMD_NODENAME": "first",
            "SLURM_JOB_NUM_NODES": "3",
            "SLURM_JOB_ID": "7",
        }

    def start(self, script, *arguments, **variables):
        process = subprocess.Popen(
            ["bash", RECIPES / script, *arguments],
            cwd=self.home,
            env=self._variables | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        self._started.append(process)
        return process

    def run(self, script, *arguments, **variables):
        process = self.start(script, *arguments, **variables)
        output, _ = process.communicate(timeout=20)
        return process.returncode, output

    def interrupt(self, process, number):
        deadline = time.monotonic() + 20
        while not (self.home / "running").exists():
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.01)
        process.send_signal(number)
        process.communicate(timeout=20)
        return process.returncode, (self.home / "events").read_text().splitlines()

    def arguments(self, name):
        return (self.home / f"{name}.arguments").read_text().split("\0")[:-1]

    def close(self):
        for process in self._started:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.communicate()


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    machine.run("machines.sh", "token")
    yield machine
    machine.close()


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="shellcheck is not installed")
def test_the_scripts_pass_shellcheck():
    checked = subprocess.run(["shellcheck", *SCRIPTS], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.name)
def test_no_script_ends_the_ray_of_others(script):
    assert not re.search(r"ray stop|symmetric-run|pkill|killall", script.read_text())


def test_the_launcher_file_fits_rays_schema_and_is_private():
    config = load("launcher.yaml")
    schema = distribution("ray").locate_file("ray/autoscaler/ray-schema.json")
    jsonschema.validate(config, json.loads(schema.read_text()))
    assert config["auth_mode"] == "token"
    assert {"--include-dashboard=false", "--disable-usage-stats"} <= set(config["head_start_ray_commands"][-1].split())


def test_the_ray_job_is_private_and_names_a_ray_that_we_support():
    cluster = load("kuberay/rayjob.yaml")["spec"]["rayClusterSpec"]
    assert cluster["authOptions"] == {"mode": "token"}
    assert cluster["headGroupSpec"]["serviceType"] == "ClusterIP"
    assert "ENV RAY_USAGE_STATS_ENABLED=0" in (RECIPES / "kuberay/Dockerfile").read_text()
    needed = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    assert cluster["rayVersion"] in next(each.specifier for each in needed if each.name == "ray")


def test_the_ray_job_writes_to_the_lasting_volume():
    job, claim = load("kuberay/rayjob.yaml")["spec"], load("kuberay/storage.yaml")["metadata"]["name"]
    words = job["entrypoint"].split()
    for pod in (job["rayClusterSpec"]["headGroupSpec"]["template"]["spec"], load("kuberay/files.yaml")["spec"]):
        (volume,), (mount,) = pod["volumes"], pod["containers"][0]["volumeMounts"]
        assert (volume["name"], volume["persistentVolumeClaim"]["claimName"]) == (mount["name"], claim)
        assert words[words.index("--out") + 1].startswith(f"{mount['mountPath']}/")


def test_islands_takes_the_command_of_each_recipe():
    shown = re.findall(r"\bfit \S+\.csv [^'\n]*", (RECIPES / "README.md").read_text())
    commands = [*shown, load("kuberay/rayjob.yaml")["spec"]["entrypoint"].removeprefix("islands ")]
    assert len(commands) == 4
    for command in commands:
        added = [] if "--address" in command else ["--address", HEAD]
        app.parse_args([*shlex.split(command), *added], exit_on_error=False, print_error=False)


@on_linux
def test_a_token_is_private_and_is_neither_shown_nor_replaced(machine):
    token = machine.token.read_text()
    assert re.fullmatch("[0-9a-f]{64}", token) and machine.token.stat().st_mode & 0o777 == 0o600
    status, output = machine.run("machines.sh", "token")
    assert status == 0 and token not in output and machine.token.read_text() == token


@on_linux
@pytest.mark.parametrize(
    ("spoil", "message"), [(Path.unlink, "holds no token"), (lambda path: path.chmod(0o644), "chmod it to 600")]
)
def test_ray_does_not_start_without_a_private_token(machine, spoil, message):
    spoil(machine.token)
    status, output = machine.run("machines.sh", "head", HEAD, "fit")
    assert status == 2 and message in output and not (machine.home / "ray.arguments").exists()


@on_linux
@pytest.mark.parametrize("recipe", [("machines.sh", "head", HEAD), ("slurm.sbatch",)], ids=lambda recipe: recipe[0])
def test_a_script_starts_a_private_head_and_passes_on_arguments_and_status(machine, recipe):
    assert machine.run(*recipe, *AWKWARD, STATUS="3")[0] == 3
    assert machine.arguments("islands") == [*AWKWARD, "--address", HEAD]
    assert {"--head", "--block", "--include-dashboard=false"} <= set(machine.arguments("ray"))
    assert (machine.home / "ray.setting").read_text() == "token 0 600\n"
    assert (machine.home / "events").read_text() == "ray ended\n"


@on_linux
def test_a_head_that_fails_to_start_shows_why(machine):
    status, output = machine.run("machines.sh", "head", HEAD, "fit", BROKEN_RAY="1")
    assert status == 1 and "the port is taken" in output


@on_linux
@pytest.mark.parametrize(
    ("name", "restarts", "then"),
    [("SIGTERM", "0", []), ("SIGUSR1", "0", ["requeue 7"]), ("SIGUSR1", "20", [])],
    ids=["cancelled", "out of time", "out of restarts"],
)
def test_a_slurm_job_saves_before_ray_ends_and_requeues_only_for_time(machine, name, restarts, then):
    job = machine.start("slurm.sbatch", "fit", SLURM_RESTART_COUNT=restarts)
    assert machine.interrupt(job, signal.Signals[name]) == (143, ["islands saved", "ray ended", *then])
    assert {"--nodes=2", "--exclude=first", "worker", "10.0.0.1:6379"} <= set(machine.arguments("srun"))
    assert not list(machine.home.glob(".islands-job.*"))


@on_linux
def test_a_slurm_head_is_never_at_a_loopback_address_unless_it_is_alone(machine):
    status, output = machine.run("slurm.sbatch", "fit", SEEN_AS="")
    assert status == 1 and "no IPv4 address that others can reach" in output
    assert machine.run("slurm.sbatch", "fit", SLURM_JOB_NUM_NODES="1", STATUS="0")[0] == 0
    assert "--node-ip-address=127.0.1.1" in machine.arguments("ray")

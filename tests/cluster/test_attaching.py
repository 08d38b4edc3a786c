import json
import os
import socket
import subprocess
import sys
import textwrap
import time

import pytest

from islands import InputError, IslandsError, RunSettings, optimise
from islands.runner.backends import open_backend
from islands.runner.loop import run_search
from tests.runner.test_private_ray import assert_only_loopback, tracing
from tests.runner.toys import Probe, TwoWells, outcome


def refusal(kind, address, **settings):
    began = time.monotonic()
    with pytest.raises(kind) as caught:
        optimise(TwoWells(), RunSettings(address=address, **settings))
    assert time.monotonic() - began < 40 and "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("address", ["head", "ray://head:10001", "head:0", "head:99999", "a..b:1", "local", ""])
def test_a_malformed_address(address):
    with pytest.raises(InputError, match="HOST:PORT"):
        RunSettings(address=address)


def test_a_closed_port_and_one_that_is_not_ray(nodes, capfd):
    with socket.socket() as mock:
        mock.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{mock.getsockname()[1]}"
        assert "nothing answers" in refusal(InputError, address)
        mock.listen()
        assert "no Ray head answers" in refusal(InputError, address)
    assert capfd.readouterr().err == ""


def test_a_wrong_token_and_none(nodes, monkeypatch, tmp_path, capfd):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "0" * 64)
    assert "refused our token" in refusal(InputError, nodes.address)
    monkeypatch.delenv("RAY_AUTH_TOKEN")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert "RAY_AUTH_TOKEN" in refusal(InputError, nodes.address)
    assert not list(tmp_path.iterdir())
    assert capfd.readouterr().err == ""


def test_no_free_cpu(nodes, monkeypatch):
    nodes.resize(0)
    monkeypatch.setattr("islands.runner.ray_backend.crew.START_SECONDS", 0)
    assert "no free CPU for 1 seconds" in refusal(IslandsError, nodes.address, patience=1)


def test_a_node_with_another_version(nodes, tmp_path):
    (tmp_path / "numba-0.1.dist-info").mkdir()
    (tmp_path / "numba-0.1.dist-info/METADATA").write_text("Name: numba\nVersion: 0.1\n")
    nodes.resize(0)
    raylet = nodes.add(PYTHONPATH=str(tmp_path))
    assert "has numba 0.1, and this machine 0." in refusal(InputError, nodes.address)
    nodes.remove(raylet)


def test_many_islands_spread_over_the_nodes_and_over_one_that_joins(nodes):
    def node():
        import ray

        time.sleep(0.02)
        return ray.get_runtime_context().get_node_id()

    nodes.resize(1)
    settings = RunSettings(islands=256, generations=20, topology="random")
    with open_backend(address=nodes.address) as backend:
        assert outcome(run_search(TwoWells(), settings, backend)) == outcome(optimise(TwoWells(), settings))
        nodes.add()
        for _ in range(100):
            hosts = [
                each.genome for each in run_search(Probe(node), RunSettings(islands=16, generations=1), backend).archive
            ]
            if len(set(hosts)) == 2:
                break
        assert len(set(hosts)) == backend.workers == 2


@pytest.mark.parametrize("connects", [False, True], ids=["attached by address", "the caller's connection"])
def test_a_script_and_its_own_module_run_on_nodes_that_have_neither(nodes, tmp_path, connects):
    nodes.resize(2)
    (tmp_path / "my_plant.py").write_text("GAIN = 3\ndef cost(x):\n    return (GAIN * x - 1) ** 2\n")
    script = f"""
        import json, os, sys
        import numpy as np
        import my_plant
        from islands import Nsga2, RunSettings, optimise

        os.remove("my_plant.py")
        if {connects}:
            import ray
            ray.init(address={nodes.address!r})

        def objectives(genes):
            return np.column_stack([my_plant.cost(genes[:, 0]), genes[:, 0] ** 2])

        runs = [
            optimise(Nsga2(objectives, [0], [1], 10), RunSettings(generations=20, address=address))
            for address in (None, "auto")
        ]
        fronts = [[each.objectives for each in run.archive] for run in runs]
        print(json.dumps([fronts, sys.modules["ray"].is_initialized()]))
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    variables = {"RAY_ADDRESS": nodes.address}
    if connects:
        variables |= {"RAY_AUTH_MODE": "token", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    command = [*([] if connects else tracing(tmp_path / "trace")), sys.executable, "script.py"]
    printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables)
    (here, there), connected = json.loads(printed.splitlines()[-1])
    assert here == there and len(here) > 10
    assert connected == connects
    if not connects:
        assert_only_loopback(tmp_path / "trace")


def run_as_the_caller(nodes, tmp_path, body):
    """What a script prints last, as JSON. It has joined the cluster itself."""
    header = f"import json, time, ray\nfrom islands import *\nray.init(address={nodes.address!r})\n"
    (tmp_path / "script.py").write_text(header + textwrap.dedent(body))
    variables = {"RAY_AUTH_MODE": "token", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    printed = subprocess.check_output(
        [sys.executable, "script.py"], cwd=tmp_path, env=os.environ | variables, timeout=200
    )
    return json.loads(printed.splitlines()[-1])


def test_the_whole_demand_is_shown_and_a_task_that_holds_the_only_cpu_works_itself(nodes, tmp_path):
    nodes.resize(1)
    body = """
        def actors():
            return [each["State"] for each in ray._private.state.actors().values() if each["JobID"] == job]

        @ray.remote(num_cpus=1)
        def fit(address, **settings):
            record = PLANTS["B"].record(300, 0)
            chosen = FitSettings(ny=2, nu=2, generations=20, address=address, **settings)
            return str(fit_narx([record], ["u"], ["y"], chosen).model)

        job = ray.get_runtime_context().get_job_id()
        ray.get(fit.remote(None, effort=20, target_error=9))
        unasked = len(actors())
        same = ray.get(fit.remote("auto", islands=16)) == ray.get(fit.remote(None, islands=16))
        print(json.dumps([unasked, len(actors()), same]))
    """
    assert run_as_the_caller(nodes, tmp_path, body) == [0, 16, True]


def test_a_ray_that_is_up_is_used_and_left_up_and_start_up_on_it_has_a_timeout(nodes, tmp_path):
    nodes.resize(1)
    body = """
        from islands.runner.ray_backend import crew

        def search():
            def goals(genes):
                if ray.get_runtime_context().gcs_address != address or os.getpid() == driver:
                    raise ValueError("not on a worker of the caller's Ray")
                return genes

            return Nsga2(goals, [0, 0], [1, 1], 4)

        import os
        address, driver = ray.get_runtime_context().gcs_address, os.getpid()
        settings = RunSettings(islands=1, generations=1, workers=2, patience=20)
        reached = optimise(search(), settings).generations
        crew.START_SECONDS = -30
        try:
            optimise(search(), settings)
        except IslandsError as error:
            print(json.dumps([reached, str(error), ray.get(ray.put(7))]))
    """
    reached, message, kept = run_as_the_caller(nodes, tmp_path, body)
    assert (reached, kept) == (1, 7) and "no worker started within" in message

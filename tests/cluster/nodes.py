"""A Ray cluster on loopback, in a process of its own so that a test can attach to it as a user would."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress

import psutil


class Nodes:
    def __init__(self):
        self.folder = tempfile.mkdtemp(prefix="", dir="/tmp")
        self.variables = {"RAY_AUTH_TOKEN": secrets.token_hex(32), "RAY_TMPDIR": self.folder}
        private = {
            "RAY_AUTH_MODE": "token",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_worker_niceness": "0",
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__],
            cwd=self.folder,
            env=os.environ | self.variables | private,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        self.address, self.head = self._ask(cpus=0)
        self._raylets = []

    def add(self, cpus=1, **variables):
        """The new node's raylet."""
        self._raylets.append(self._ask(cpus=cpus, variables=variables)[1])
        return self._raylets[-1]

    def remove(self, raylet):
        self._raylets.remove(raylet)
        for process in raylet.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._ask(remove=raylet.pid)

    def resize(self, count):
        """To this many nodes of one CPU beside the head."""
        while len(self._raylets) > count:
            self.remove(self._raylets[-1])
        while len(self._raylets) < count:
            self.add()
        return list(self._raylets)

    def processes(self):
        return psutil.Process(self._process.pid).children(recursive=True)

    def close(self):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._process.kill()
        self._process.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _ask(self, **request):
        print(json.dumps(request), file=self._process.stdin, flush=True)
        address, raylet = json.loads(self._process.stdout.readline())
        return address, raylet and psutil.Process(raylet)


def actors_of(raylet):
    found = []
    for process in raylet.children(recursive=True):
        with suppress(psutil.Error):
            if " ".join(process.cmdline()).startswith("ray::Worker"):
                found.append(process)
    return found


def serve():
    import ray._private.node
    import ray.cluster_utils

    ray._private.node.Node.start_api_server = lambda self, **_: None  # it would ask a metadata address
    cluster, nodes = ray.cluster_utils.Cluster(), {}
    quick = {"initial_delay_ms": 0, "period_ms": 500, "timeout_ms": 2000, "failure_threshold": 5}
    head = {"include_dashboard": False, "_system_config": {f"health_check_{k}": v for k, v in quick.items()}}
    for request in map(json.loads, sys.stdin):
        if "remove" in request:
            cluster.remove_node(nodes.pop(request["remove"]), allow_graceful=False)
            print(json.dumps([cluster.address, None]), flush=True)
            continue
        os.environ.update(request.get("variables", {}))
        node = cluster.add_node(num_cpus=request["cpus"], num_gpus=0, resources={"TPU": 0}, **({} if nodes else head))
        for name in request.get("variables", {}):
            del os.environ[name]
        nodes[pid := node.all_processes["raylet"][0].process.pid] = node
        print(json.dumps([cluster.address, pid]), flush=True)


if __name__ == "__main__":
    serve()

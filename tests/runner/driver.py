"""A user's program, which the tests of the private Ray run in a process of its own.

Usage: driver.py SCENARIO. It prints lines of JSON, and waits for a line of input where a test looks on.
"""

import json
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import joblib  # noqa: F401  # importing it sets a variable
import psutil

import islands
from islands.core.errors import IslandsError
from islands.families.model_file import model_to_json
from islands.runner.backends import open_backend
from islands.runner.loop import run_search
from islands.runner.settings import RunSettings
from tests.runner.toys import Probe

SETTINGS = RunSettings(islands=2, generations=20)
BROKEN_RAY = """
import sys
if "keeper" in " ".join(sys.orig_argv):
    import ray._private.node
    def fail(node):
        raise OSError("no room\\nat all")
    ray._private.node.Node.start_ray_processes = fail
"""


def say(**facts):
    print(json.dumps(facts), flush=True)


def whereabouts():
    import ray

    return {"package": islands.__file__, "address": ray.get_runtime_context().gcs_address}


def run_and_pause():
    with open_backend(2) as backend:
        say(**run_search(Probe(whereabouts), SETTINGS, backend).archive[0].genome)
        input()


def process_state():
    return dict(os.environ), [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]


def once():
    before = process_state()
    run_and_pause()
    say(unchanged=process_state() == before)
    input()


def after_import_then_again_with_an_error():
    import ray  # noqa: F401

    once()
    with suppress(ZeroDivisionError), open_backend(2) as backend:
        say(generations=run_search(Probe(whereabouts), SETTINGS, backend).generations)
        raise ZeroDivisionError
    say(done=True)
    input()


def busy():
    def work():
        Path("busy").touch()
        time.sleep(600)

    with open_backend(2) as backend:
        run_search(Probe(work), SETTINGS, backend)


def failed_start():
    Path("broken").mkdir()
    Path("broken/sitecustomize.py").write_text(BROKEN_RAY)
    os.environ["PYTHONPATH"] += os.pathsep + str(Path("broken").resolve())
    try:
        with open_backend(2) as backend:
            run_search(Probe(whereabouts), SETTINGS, backend)
    except IslandsError as error:
        running = [child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE]
        say(error=str(error), running=len(running))


def fits():
    """Each line says what the fits so far have left."""
    record = islands.PLANTS["B"].record(300, 0)

    def fit(workers, on_epoch=lambda *_: None, generations=200):
        settings = islands.FitSettings(ny=2, nu=2, generations=generations, islands=4, effort=0.5, workers=workers)
        return model_to_json(islands.Job([record], ["u"], ["y"], settings).fit(on_epoch).model)

    def processes(word):
        found = []
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                found += [child] * (word in " ".join(child.cmdline()))
        return found

    def kill_once(word, killed):
        """As soon as it has had some work."""

        def kill(*_):
            if not killed and (found := processes(word)):
                killed.append(found[0].kill())
            time.sleep(0.6 * (not killed))

        return kill

    expected, losses = fit(1), [[], []]
    say(
        same=fit(2, kill_once("ray::Worker.run", losses[0])) == expected,
        lost=len(losses[0]),
        imported="ray" in sys.modules,
    )
    heads = processes("gcs_server")
    say(same=fit(2) == expected, kept=processes("gcs_server") == heads != [])
    say(same=fit(2, kill_once("keeper", losses[1])) == expected, lost=len(losses[1]), left=len(processes("ray")))
    fit(2, generations=1)
    say(done=True)
    input()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored
    globals()[sys.argv[1]]()

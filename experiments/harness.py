"""What the benchmarks share: calling a peer in its own environment, and timing commands."""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def parser_with_peers(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    default = HERE.parent / ".venv-peers/bin/python"
    parser.add_argument("--peers", type=Path, default=default, help="the Python that `make peers` builds")
    return parser


def ask_peer(python: Path, script: str, **question: Any) -> Any:
    """Run a script of `peers/` on one thread. The question and the answer travel as JSON."""
    # An inherited OPENBLAS_CORETYPE would hold the peers to a slower BLAS kernel than their processor's.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")} | ONE_THREAD
    command = [python, HERE / "peers" / script]
    done = subprocess.run(
        command, input=json.dumps(question), stdout=subprocess.PIPE, text=True, check=True, env=environment
    )
    return json.loads(done.stdout.splitlines()[-1])


def run_commands(*commands: list[Any]) -> float:
    """Run `islands` with each list of arguments, all at once. Returns their mean seconds."""

    def run(arguments: list[Any]) -> float:
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "islands", *arguments], check=True, capture_output=True)
        return time.perf_counter() - began

    with ThreadPoolExecutor(len(commands)) as pool:
        return sum(pool.map(run, commands)) / len(commands)


def pin_to_one_core() -> None:
    """Peers inherit it."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

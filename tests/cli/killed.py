"""Usage: killed.py DATA OUT FLAGS... Runs a fit in forks that are killed 20 times, and then to its end."""

import os
import random
import signal
import sys
import tempfile
import time
from pathlib import Path

from islands.cli.main import run
from islands.runner import checkpoint

data, out, *flags = sys.argv[1:]
checkpoint.LEAST_PAUSE_SECONDS = checkpoint._PAUSE_FACTOR = 0
with tempfile.TemporaryDirectory() as folder:  # loads the compiled code, which the forks inherit
    run(["fit", data, *flags, "--generations", "10", "--out", folder])


def die_within_a_write(countdown, fsync=os.fsync):
    def dying(descriptor):
        if next(countdown, None) is None:
            os.ftruncate(descriptor, 10)
            os.kill(os.getpid(), signal.SIGKILL)
        fsync(descriptor)

    os.fsync = dying


def attempt():
    begun = any(Path(out).glob("*.checkpoint"))
    return run(
        ["resume", out, "--workers", "1"] if begun else ["fit", data, *flags, "--generations", "1000", "--out", out]
    )


generator = random.Random(0)
for kill in range(20):
    writes, delay = kill // 4 if kill < 8 else generator.randrange(5), generator.uniform(0, 0.15)
    if not (pid := os.fork()):
        if kill % 4 == 0:
            die_within_a_write(iter(range(writes)))
        os._exit(attempt())
    if kill % 4:
        time.sleep(delay)
        os.kill(pid, signal.SIGKILL)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGKILL
sys.exit(attempt())

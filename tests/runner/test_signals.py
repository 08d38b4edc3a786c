import signal
import subprocess
import sys

import pytest

from islands.runner.signals import SignalGuard


@pytest.fixture(autouse=True)
def restored_sigterm():
    before = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGTERM, before)


def test_a_signal_during_start_up_waits_for_the_release():
    steps = []
    with pytest.raises(SystemExit) as ending, SignalGuard() as guard:
        signal.raise_signal(signal.SIGTERM)
        steps.append("started")
        with guard.released():
            steps.append("ran")
    assert (steps, ending.value.code) == (["started"], 143)
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


def test_the_callers_handler_gets_a_signal_at_once_or_after_the_clean_up():
    steps = []
    signal.signal(signal.SIGTERM, lambda *_: steps.append("handled"))
    with SignalGuard() as guard:
        with guard.released():
            signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGTERM)
        steps.append("cleaned")
    assert steps == ["handled", "cleaned", "handled"]


def test_an_ignored_signal_stays_ignored():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with SignalGuard():
        assert signal.getsignal(signal.SIGTERM) is signal.SIG_IGN


def test_a_signal_that_falls_within_compiled_code_crashes_nothing():
    script = """
import os, signal, threading
from islands.fitting.equations.free_runs import coefficients_only
from islands.runner.signals import SignalGuard
coefficients_only()
for _ in range(100):
    try:
        with SignalGuard() as signals, signals.released():
            threading.Timer(0.001, os.kill, [os.getpid(), signal.SIGTERM]).start()
            while True:
                coefficients_only()
    except SystemExit:
        pass
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 0

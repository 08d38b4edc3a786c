import gzip
import resource
import signal

import msgpack
import numpy as np
import pytest

from islands import InputError, Nsga2, RunSettings, optimise
from islands.runner.backends import open_backend
from islands.runner.checkpoint import Checkpoint
from islands.runner.loop import run_search
from tests.runner.toys import TwoWells, outcome


def circles(genes):
    return np.column_stack([np.sum(genes**2, axis=1), np.sum((genes - 1) ** 2, axis=1)])


SEARCHES = {"pickled": TwoWells(), "plain": Nsga2(circles, [-2, -2], [2, 2], population=10)}


@pytest.fixture(autouse=True)
def saving_every_epoch(monkeypatch):
    monkeypatch.setattr("islands.runner.checkpoint.LEAST_PAUSE_SECONDS", 0)
    monkeypatch.setattr("islands.runner.checkpoint._PAUSE_FACTOR", 0)


def generations_seen(folder, search, on_epoch=lambda progress: None, **values):
    seen = []

    def watch(progress):
        seen.append(progress.generation)
        on_epoch(progress)

    with open_backend(1) as backend:
        result = run_search(search, RunSettings(**values), backend, watch, Checkpoint(folder, "s", "data"))
    assert outcome(result) == outcome(optimise(search, RunSettings(**values)))
    return seen


@pytest.mark.parametrize("search", SEARCHES.values(), ids=SEARCHES)
@pytest.mark.parametrize(("first", "seen"), [(10, [10, 20, 30, 33]), (25, [20, 30, 33]), (3, [0, 10, 20, 30, 33])])
def test_an_extended_run_is_the_longer_run(tmp_path, search, first, seen):
    generations_seen(tmp_path, search, generations=first, archive_size=6, topology="random")
    assert generations_seen(tmp_path, search, generations=33, archive_size=6, topology="random") == seen


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_last_epoch_and_stagnation_is_still_counted(tmp_path, monkeypatch, number):
    monkeypatch.setattr("islands.runner.checkpoint.LEAST_PAUSE_SECONDS", 1000)
    before = signal.signal(number, signal.SIG_DFL)
    with pytest.raises(SystemExit):
        generations_seen(tmp_path, TwoWells(2), lambda at: at.generation == 40 and signal.raise_signal(number))
    signal.signal(number, before)
    seen = generations_seen(tmp_path, TwoWells(2))
    assert seen[0] == 40 and seen[-1] < 300


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:99] + bytes([b[99] ^ 1]) + b[100:]])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(tmp_path, caplog, damage):
    generations_seen(tmp_path, TwoWells(), generations=20)
    newest, older = Checkpoint(tmp_path, "s", "").files
    newest.write_bytes(damage(newest.read_bytes()))
    assert generations_seen(tmp_path, TwoWells(), generations=20) == [10, 20]
    assert "s-a.checkpoint is damaged" in caplog.text
    assert generations_seen(tmp_path, TwoWells(), generations=20) == [20]
    for path in (newest, older):
        path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"delete .* to start it again"):
        generations_seen(tmp_path, TwoWells(), generations=20)


def test_a_full_disk_ends_nothing_and_leaves_the_last_checkpoint(tmp_path, caplog):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill(progress):
        if progress.generation == 10:
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))

    try:
        generations_seen(tmp_path, TwoWells(), fill, generations=30)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "generation 30 has no checkpoint" in caplog.text and "free some space" in caplog.text
    assert len(list(tmp_path.iterdir())) == 2
    assert generations_seen(tmp_path, TwoWells(), generations=30) == [10, 20, 30]


@pytest.mark.parametrize(
    ("search", "values", "cause"),
    [
        (TwoWells(), {"seed": 1}, "another search|seed = 0"),
        (TwoWells(), {"migrants": 3}, "migrants = 2, not 3"),
        (TwoWells(9), {}, "other data or another search"),
        (TwoWells(), {"generations": 10}, "already at generation 20"),
    ],
)
def test_another_run_is_refused(tmp_path, search, values, cause):
    optimise(TwoWells(), RunSettings(generations=20), tmp_path)
    with pytest.raises(InputError, match=cause):
        optimise(search, RunSettings(**{"generations": 20} | values), tmp_path)


@pytest.mark.parametrize(
    ("change", "cause"), [({"version": 99}, "upgrade"), ({"pickled": True, "version": 1}, "another search")]
)
def test_a_built_in_search_reads_no_pickle_and_no_later_format(tmp_path, change, cause):
    optimise(SEARCHES["plain"], RunSettings(generations=10), tmp_path)
    for path in tmp_path.iterdir():
        document = msgpack.unpackb(gzip.decompress(path.read_bytes()))
        assert msgpack.unpackb(document["states_and_genomes"])[0][0]["@"] == "population"
        path.write_bytes(gzip.compress(msgpack.packb(document | change)))
    with pytest.raises(InputError, match=cause):
        optimise(SEARCHES["plain"], RunSettings(generations=10), tmp_path)

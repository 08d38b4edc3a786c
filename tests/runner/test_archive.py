import numpy as np

from islands.core.search import Candidate
from islands.runner.archive import TOLERANCE, Archive


def elite(*objectives):
    return Candidate(repr(objectives).encode(), objectives, None)


def test_a_roomy_archive_is_the_front_of_all_that_was_ever_offered():
    rng = np.random.default_rng(0)
    for objectives in (2, 3):
        archive, seen, before = Archive(1000), set(), []
        for _ in range(40):
            fronts = [[elite(*p) for p in rng.integers(1, 12, (2, objectives)).tolist()] for _ in range(2)]
            seen |= {candidate.objectives for front in fronts for candidate in front}
            points = np.array(sorted(seen))
            expected = [tuple(p) for p in points if (points <= p).all(axis=1).sum() == 1]
            assert archive.merge(fronts) == (expected != before)
            assert [candidate.objectives for candidate in archive.candidates] == expected
            before = expected


def test_a_full_archive_keeps_the_best_of_each_objective():
    rng = np.random.default_rng(1)
    archive, best = Archive(5), np.full(3, np.inf)
    for _ in range(30):
        points = rng.dirichlet(np.ones(3), 10)
        best = np.minimum(best, points.min(axis=0))
        archive.merge([[elite(*point) for point in points.tolist()]])
        assert len(archive.candidates) == 5
        assert np.array_equal(np.min([c.objectives for c in archive.candidates], axis=0), best)


def test_the_first_island_supplies_a_shared_elite():
    archive = Archive(5)
    archive.merge([[Candidate(b"same", (1.0, 1.0), island)] for island in range(3)])
    assert [candidate.genome for candidate in archive.candidates] == [0]


def test_small_gains_count_once_they_add_up_in_any_units():
    for scale in (1e-12, 1.0, -1e9):
        archive = Archive(5)
        errors = [scale - abs(scale) * 0.4 * TOLERANCE * step for step in range(5)]
        assert [archive.merge([[elite(error, 0.0)]]) for error in errors] == [True, False, False, True, False]
        assert archive.candidates[0].objectives[0] == errors[-1]


def test_a_thinned_out_candidate_that_returns_is_no_improvement():
    archive = Archive(3)
    inner = elite(4, 6)
    archive.merge([[elite(0, 10), inner, elite(10, 0)]])
    archive.merge([[elite(-90, 11)]])
    archive.merge([[elite(-100, 5000)]])
    assert archive.merge([[elite(-200, 10)]])
    assert inner not in archive.candidates
    assert not archive.merge([[inner]])
    assert inner in archive.candidates

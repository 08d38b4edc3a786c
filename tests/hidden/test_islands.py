from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

from islands import Epoch, FitSettings, fit_narx
from islands.families.narx.contest import Contest
from islands.families.narx.hidden.crossover import crossed
from islands.families.narx.hidden.network import Wired
from islands.families.narx.lineage import Lineage, common_share
from islands.families.narx.search import NarxSearch
from islands.fitting.choice.consensus import different, distances
from islands.runner.topology import topology_edges
from tests.hidden.plants import LAWS, record_of, spaces_of
from tests.hidden.test_networks import FIRST, SECOND, SHAPES, SPACE, network_of, settled_run
from tests.narx.builders import term


class Elite(NamedTuple):
    key: bytes
    value: float

    def score(self, price):
        return self.value


def test_a_line_retires_its_best_once_it_has_waited_as_long_as_its_gains_took():
    lineage, ends = Lineage(), []
    for step in range(50):
        ends.append(lineage.ends(Elite(b"%d" % min(step, 19), -min(step, 19)), price=1.0, work=10.0))
    assert ends.index(True) == 40 and lineage.retired == (Elite(b"19", -19),)


def test_only_a_clear_lead_draws_an_island_from_its_own_line():
    shares = [common_share(Elite(b"", 0.0), Elite(b"", -lead), 0.1) for lead in (-1, 0.05, 0.3, 0.6, 9)]
    assert shares == pytest.approx([0, 0, 0.425, 0.85, 0.85])


@pytest.mark.parametrize(("islands", "sizes"), [(5, [5]), (16, [8, 8]), (27, [8, 8, 11])])
def test_groups_never_mix_and_each_is_one_ring(islands, sizes):
    following, rings = dict(topology_edges("groups", islands, 0, 10)), []
    while following:
        rings.append([min(following)])
        while (successor := following.pop(rings[-1][-1])) != rings[-1][0]:
            rings[-1].append(successor)
    assert [sorted(ring) for ring in rings] == [
        each.tolist() for each in np.split(np.arange(islands), np.cumsum(sizes)[:-1])
    ]
    assert topology_edges("groups", islands, 0, 10) != topology_edges("groups", islands, 0, 20)


def test_crossover_brings_a_whole_block_and_a_further_one_changes_no_output():
    donor = network_of(x1=FIRST, x2=SHAPES[:2], y=SECOND)
    plain = network_of(y=[term(0.8, ("y", 1)), term(0.2, ("u", 1))])
    children = [crossed(plain, donor, SPACE, np.random.default_rng(seed)) for seed in range(8)]
    assert {len(child.hidden) for child in children} == {1, 2}
    for child in children:
        assert SPACE.allows(child)
        assert [t.coefficient for t in child.equations[0].terms] == [t.coefficient for t in FIRST]
        assert_allclose(settled_run(child), settled_run(plain), atol=1e-12)


def test_near_copies_have_one_vote():
    runs = np.array([[0.0], [0.1], [0.2], [0.3], [5.0], [6.0], [np.nan]])
    assert different(runs) == [0, 4, 5]
    assert_allclose(distances(runs), [5, 4.9, 4.8, 4.7, 0, 1, np.inf])
    assert not distances(runs[:5]).any()


def test_further_groups_search_other_rows_and_refit_a_migrant_on_them():
    record = record_of(LAWS["filter, static curve"], 0, rows=4000)
    space, hidden = spaces_of(record, islands=16, search_rows=400, effort=8)
    first, second = (set(each.signal("y")[each.fitted].tolist()) for each in hidden.windows)
    assert len(first) == len(second) == 400 and not first & second
    search = NarxSearch(space, hidden=hidden)
    sent = search.advance(search.start(0, 0), Epoch(0, 0, 0, 10), ())
    migrant = min((each for each in search.front(sent) if isinstance(each.genome, Wired)), key=lambda e: e.objectives)
    (arrived,) = search.advance(search.start(0, 8), Epoch(0, 8, 0, 1), [migrant]).common_wired.elites
    assert (migrant.genome.window, arrived.window) == (0, 1) and arrived.wiring == migrant.genome.wiring
    assert arrived.error != migrant.genome.error


def test_two_groups_on_long_data_give_one_model():
    record = record_of(LAWS["filter, static curve"], 0, rows=3000)
    model = fit_narx([record], ["u"], ["y"], FitSettings(islands=16, search_rows=500, generations=80, workers=1)).model
    assert model.hidden and model.rmse([record])["y"] < 0.06 * record.signals["y"].std()


def test_two_groups_on_a_short_record_each_give_their_opinion(monkeypatch):
    heard, with_opinions = [], Contest.with_opinions

    def listening(contest, winners, groups):
        heard.extend(groups)
        return with_opinions(contest, winners, heard)

    monkeypatch.setattr(Contest, "with_opinions", listening)
    record = record_of(LAWS["filter, static curve"], 0, rows=300)
    fit = fit_narx([record], ["u"], ["y"], FitSettings(islands=16, generations=10, hidden=0, degree=1, workers=1))
    assert len(heard) == 2 and all(heard)
    assert fit.model.equations[0] in [member.model.equations[0] for member in fit.outputs["y"].front]

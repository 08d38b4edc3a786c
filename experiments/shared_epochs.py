"""Lets fits that differ only in their count of islands share the epochs that they have in common.

Groups of islands never mix, so a fit with 16 groups repeats all the work of one with 8. The results stay the same.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from islands.core.search import Candidate, Epoch
from islands.families.narx.search import Island, NarxSearch


@contextmanager
def shared_epochs() -> Iterator[None]:
    """For fits of one problem in this process. Every state is kept until the end, so its `id` stands for it."""
    states: dict[tuple, Island] = {}
    start, advance = NarxSearch.start, NarxSearch.advance

    def shared_start(search: NarxSearch, seed: int, island: int) -> Island:
        space, windows = search.space, search.hidden and len(search.hidden.windows)
        settings = space.settings.model_dump_json(exclude={"islands"})
        data = space.sample.signals.tobytes(), space.sample.fitted.tobytes()
        if (key := (settings, data, windows, *search.kinds, seed, island)) not in states:
            states[key] = start(search, seed, island)
        return states[key]

    def shared_advance(search: NarxSearch, state: Island, epoch: Epoch, arrivals: list[Candidate]) -> Island:
        if (key := (id(state), epoch, *((each.key, each.objectives) for each in arrivals))) not in states:
            states[key] = advance(search, state, epoch, arrivals)
        return states[key]

    with patch.multiple(NarxSearch, start=shared_start, advance=shared_advance):
        yield

"""The work that a NARX search may do."""

from islands.families.narx.settings import NarxSettings
from islands.fitting.work import CANDIDATE_WORK, refinement_allowance


def generation_work(settings: NarxSettings, rows: int) -> float:
    """What one island may spend on refinement."""
    return settings.refine * settings.effort * refinement_allowance(min(rows, settings.search_rows))


def search_work(settings: NarxSettings, rows: int) -> float:
    refinement = generation_work(settings, rows)
    return (refinement + CANDIDATE_WORK * settings.population) * settings.islands * settings.generation_limit

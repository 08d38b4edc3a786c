"""Rough sizes of one output's search, in about nanoseconds of one core. They only decide whether Ray is started."""

from islands.estimators.settings import FitSettings
from islands.narx.search import generation_work

_CANDIDATE_WORK, _MEMBER_WORK, _PRODUCT_WORK = 5000, 3000, 0.1


def narx_work(settings: FitSettings, rows: int) -> float:
    refinement = generation_work(settings, min(rows, settings.search_rows))
    return (refinement + _CANDIDATE_WORK * settings.population) * settings.islands * settings.generation_limit


def kernel_work(settings: FitSettings, products: int) -> float:
    """Where one member's objectives take so many multiplications."""
    return (
        (_MEMBER_WORK + _PRODUCT_WORK * products) * settings.population * settings.islands * settings.generation_limit
    )

"""What each operation of a search counts as, in about nanoseconds of one core.

Budgets are counted in work and never timed, so that a run repeats exactly. Changing a figure here changes results.
"""

from islands.core.compiled import generic_lean

CALL_WORK = 60_000.0
"""The interpreter's share of one call into compiled code."""
CANDIDATE_WORK = 5000.0
"""Breeding one candidate and scoring it."""
WALK_STEP_WORK = 2.5 * CALL_WORK
"""The interpreter's share of one step of a walk."""
STUDY_RUN_WORK = 3e7
"""Any run's set-up and final choice."""
WORK_WORTH_WORKERS, WORK_WORTH_RAY, STUDY_WORTH_RAY = 0.5e9, 5e9, 15e9
"""Below this much, nothing is gained by workers that are up, by starting Ray beside a fit, or by waiting for it."""
WORK_WORTH_A_CORE = 5e9
"""A study asks a cluster for a further core only for this much."""


def refinement_allowance(rows: int) -> float:
    """What one island may spend on refinement in one generation, at an effort of 1."""
    return 7000.0 * rows


@generic_lean
def free_run_work(rows: int, terms: int, series: int) -> float:
    """`series` counts those that are computed anew in each row."""
    return 500 + rows * (8 + 0.7 * terms + 2 * series)


@generic_lean
def derivative_work(rows: int, columns: int, links: int, fitted: int) -> float:
    """Of so many columns, filtered through so many links, and multiplied with the `fitted` ones."""
    return (rows + 30) * (10 + columns * (0.8 + 0.2 * links + 0.035 * fitted))


@generic_lean
def solving_work(size: int, count: int) -> float:
    """Factorising a normal matrix, and solving it for `count` right sides."""
    return 0.3 * size**3 + count * size * (20 + size)


def least_squares_work(rows: float, terms: int) -> float:
    return CALL_WORK + rows * terms * (1 + 0.1 * terms)


def correlation_work(rows: int, lags: int) -> float:
    return lags * (1000 + 0.1 * rows)


def stress_test_work(rows: int, terms: int) -> float:
    return 10 * CALL_WORK + rows * (15 + terms)


def network_work(rows: int, signals: int, terms: int) -> float:
    """The interpreter's share of laying out equations with hidden signals, and of tracing their signals."""
    return 3 * CALL_WORK + 8000 * terms + signals * (CALL_WORK / 2 + 5 * rows)


def start_work(rows: int, states: int, terms: int) -> float:
    """Estimating a state with hidden signals, and a run of so many rows from it."""
    return 40 * CALL_WORK + (rows + 600 * states) * (15 + 2 * terms)


def member_work(products: int) -> float:
    """One member of an NSGA-II population, whose objectives take so many multiplications."""
    return 3000 + 0.1 * products


def tape_work(operations: float, lanes: int) -> float:
    """So many operations of the user's own equations, each for so many sets of parameters."""
    return 2 * CALL_WORK + operations * (4 + 0.5 * lanes)

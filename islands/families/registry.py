"""Every family by its name: the built-in ones, those that installed packages offer, and those registered by a call."""

from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name

from islands.core.errors import InputError
from islands.core.settings import require_known
from islands.families.family import Family

DEFAULT_METHOD = "narx"
ENTRY_POINTS = "islands.families"

# By name, since their settings import this module.
_BUILT_IN = (
    "islands.families.narx.family:Narx",
    "islands.families.kernel.family:Kernel",
    "islands.families.physical.family:Physical",
)


@cache
def families() -> dict[str, Family]:
    kinds = [*map(resolve_name, _BUILT_IN), *(entry.load() for entry in entry_points(group=ENTRY_POINTS))]
    return {family.name: family for family in (kind() for kind in kinds)}


def register_family(family: Family) -> None:
    """Make a `Family` known to this process, so that `method=` takes its name and its model files open.

    A package can do that for every process, by naming the class in an entry point of the group `islands.families`.
    """
    known = families().get(family.name)
    if known and type(known).__qualname__ != type(family).__qualname__:
        raise InputError(f"there is a family called {family.name!r} already; give its settings another `method`")
    families()[family.name] = family


def family_named(method: str) -> Family:
    require_known([method], families(), "method")
    return families()[method]

"""Joins a block of one network to another."""

from dataclasses import replace

import numpy as np

from islands.families.narx.hidden.algebra import renamed
from islands.families.narx.hidden.network import Network, linear, upstream
from islands.families.narx.hidden.space import HiddenSpace
from islands.families.narx.model.equation import Term


def crossed(network: Network, donor: Network, space: HiddenSpace, random: np.random.Generator) -> Network | None:
    """With one of the donor's hidden signals and all that feed it.

    That signal takes the place of one of the network's own, or a filter reads it with a coefficient of zero.
    """
    if not donor.hidden:
        return None
    block = upstream(donor, [donor.hidden[random.integers(len(donor.hidden))]])
    free = [name for name in space.names if name not in network.hidden + donor.hidden]
    if len(free) < len(block):
        return None
    for old, new in zip(block, free, strict=False):
        donor = renamed(donor, old, new)
    names, lent = free[: len(block)], free[0]
    joined = Network(
        (*(each for each in donor.equations if each.output in names), *network.equations),
        (*network.traces, *map(donor.trace, names)),
    )
    if network.hidden and random.uniform() < 0.5:
        own = network.hidden[random.integers(len(network.hidden))]
        theirs, ours = donor.trace(lent), network.trace(own)
        gain = float(random.choice([-1, 1])) * ours.spread / (theirs.spread or 1.0)
        copy = replace(joined, traces=tuple(trace for trace in joined.traces if trace.signal != own))
        return copy.with_terms(own, [linear(gain, lent, 0), Term(ours.median - gain * theirs.median)])
    readers = [each for each in network.equations if not each.hidden or each.role.startswith("filter")]
    reader = readers[random.integers(len(readers))]
    return joined.with_terms(reader.output, [*reader.terms, linear(0.0, lent, 0), linear(0.0, lent, 1)])

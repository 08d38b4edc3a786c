"""What the good models of a fit have in common."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from islands.core.equation import AnyEquation
from islands.families.ensemble import Agreement
from islands.families.model import Model


def agreement_among(models: Sequence[Model[Any]], output: str) -> Agreement:
    """The first is the chosen one. Hidden signals are compared by their roles, since their names mean nothing."""
    forms = [_forms(each, output) for each in models]
    counts = Counter(form for each in forms for form in each)
    others = {form: count for form, count in counts.items() if form not in forms[0] and 2 * count >= len(models)}
    wirings = Counter(each.wiring_of(output) for each in models)
    return Agreement(len(models), dict(wirings.most_common()), {form: counts[form] for form in forms[0]}, others)


def _forms(model: Model[Any], output: str) -> list[str]:
    equations: list[AnyEquation] = model.equations_for([output])
    names, forms = {each.output: each.role.partition(" with ")[0] for each in equations if each.hidden}, []
    for each in equations:
        own = names | {each.output: "itself"} if each.hidden else names
        forms += [f"{names[each.output]}: {form}" if each.hidden else form for form in each.forms(own)]
    return list(dict.fromkeys(forms))

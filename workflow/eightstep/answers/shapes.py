"""How a linear predictor depends on one variable, read from the formula and from data.derive."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from eightstep.data.syntax import AS_LEVELS, COMPARISONS, Node

type Form = Literal["line", "log", "curve"]
type Switch = tuple[str | None, Node]
"""A comparison or category that depends on the variable alone, after the derived column in which it stands, if any."""


@dataclass(frozen=True)
class Shape:
    """An expression jumps where a switch changes, and has its `forms` in between."""

    forms: frozenset[Form] = frozenset()
    switches: tuple[Switch, ...] = ()
    others: frozenset[str] = frozenset()
    """The variables in it that stay as they are."""
    partners: frozenset[str] = frozenset()
    """Those of them on which the size of a change depends."""
    is_power: bool = False
    """It is a multiple of a power of the variable, so that its log is a line in the variable's."""

    @property
    def moves(self) -> bool:
        return bool(self.forms or self.switches)

    def is_only(self, form: Form) -> bool:
        return self.forms == {form} and not self.switches


LINE = Shape(frozenset(["line"]))
ITSELF = replace(LINE, is_power=True)


def added(shapes: Iterable[Shape]) -> Shape:
    parts = list(shapes)
    return Shape(
        frozenset().union(*(part.forms for part in parts)),
        tuple(dict.fromkeys(switch for part in parts for switch in part.switches)),
        frozenset().union(*(part.others for part in parts)),
        frozenset().union(*(part.partners for part in parts)),
    )


def multiplied(parts: list[Shape]) -> Shape:
    whole, moving = added(parts), [part for part in parts if part.moves]
    if len(moving) < 2:
        factors = added(part for part in parts if not part.moves).others if moving else frozenset()
        whole = replace(whole, partners=whole.partners | factors)
    else:
        whole = _bent(whole) if sum(bool(part.forms) for part in moving) > 1 else replace(whole, partners=whole.others)
    return replace(whole, is_power=bool(moving) and all(part.is_power for part in moving))


def as_levels(shape: Shape, switch: Switch) -> Shape:
    return Shape(switches=(switch,)) if shape.forms and not shape.others else _bent(shape)


def _bent(shape: Shape) -> Shape:
    """Any function of it. One of switches alone still only jumps."""
    forms = frozenset[Form](["curve"] if shape.forms else [])
    return Shape(forms, shape.switches, shape.others, shape.others if shape.moves else frozenset())


def shape_of(node: Node, of_name: Callable[[str], Shape], owner: str | None = None) -> Shape:
    if node.kind == "name":
        return of_name(node.value)
    parts = [shape_of(part, of_name, owner) for part in node.parts]
    whole = added(parts)
    if not whole.moves:
        return whole
    if node.kind in ("brackets", "prefix") or node.is_call("I"):
        return parts[0]
    if node.kind == "sum" or node.is_call("scale", "center"):
        return whole
    if node.is_call("is_missing"):  # A value is only ever replaced by another.
        return Shape(others=whole.others)
    if node.is_infix(*COMPARISONS, "%in%") or node.is_call(*AS_LEVELS):
        return as_levels(whole, (owner, node))
    if node.is_infix("*", "&", "|", "||"):
        return multiplied(parts)
    if node.is_infix("/"):
        return multiplied([parts[0], replace(_bent(parts[1]), is_power=parts[1].is_power)])
    if node.is_call("ifelse"):
        return replace(multiplied([parts[0], added(parts[1:])]), is_power=False)
    if node.is_call("log", "log2", "log10") and parts[0].is_power:
        return Shape(frozenset(["log"]), others=whole.others)
    stays_power = node.is_call("sqrt") or (node.is_infix("^") and not node.parts[1].columns)
    return replace(_bent(whole), is_power=stays_power and parts[0].is_power)

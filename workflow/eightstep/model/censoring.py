"""Surv() and Interval() on the left of a formula, and the columns that they stand for."""

from dataclasses import dataclass

from eightstep.data.syntax import Node, quoted
from eightstep.errors import UserError

COMPETING = "competing event"
"""The column that a model's key `competing` makes."""
_ROLES = {
    ("Surv", 2): ("time", "event"),
    ("Surv", 3): ("entry", "time", "event"),
    ("Interval", 2): ("lower", "upper"),
}


@dataclass(frozen=True)
class Censoring:
    """An argument that is an expression becomes a derived column. Its name omits the text, which may be private."""

    function: str
    arguments: dict[str, Node]
    """By role."""

    @classmethod
    def of(cls, left: Node) -> Censoring | None:
        if not left.is_call("Surv", "Interval"):
            return None
        roles = _ROLES.get((left.value, len(left.parts)))
        if not roles or not left.columns or any(part.kind == "keyword" for part in left.parts):
            raise UserError(
                f"write {left} as Surv(time, event), Surv(entry, exit, event) or Interval(lower, upper), "
                "without naming the arguments"
            )
        return cls(left.value, dict(zip(roles, left.parts, strict=True)))

    @property
    def is_survival(self) -> bool:
        return self.function == "Surv"

    def column(self, role: str) -> str:
        node = self.arguments[role]
        return node.value if node.kind == "name" else f"{role} (computed)"

    @property
    def outcome(self) -> str:
        if self.is_survival:
            return self.column("time")
        are_plain = all(node.kind == "name" for node in self.arguments.values())
        return f"value in [{self.column('lower')}, {self.column('upper')}]" if are_plain else "underlying value"

    @property
    def required(self) -> list[str]:
        """The columns in which a blank makes the outcome missing. In a bound it only leaves that side open."""
        return [self.outcome, *(map(self.column, self.arguments) if self.is_survival else ())]

    @property
    def derived(self) -> dict[str, str]:
        """As entries of data.derive."""
        found = {self.column(role): str(node) for role, node in self.arguments.items() if node.kind != "name"}
        if not self.is_survival:
            lower, upper = (quoted(self.column(role)) for role in self.arguments)
            found[self.outcome] = f"ifelse(is_missing({lower}), {upper}, {lower})"
        return found

    @property
    def revealing(self) -> list[str]:
        """The columns that no predictor may use. Others, such as the age at entry, may be both."""
        if not self.is_survival:
            return [node.value for node in self.arguments.values() if node.kind == "name"]
        known = self.arguments["entry"].columns if "entry" in self.arguments else []
        return [name for role in ("time", "event") for name in self.arguments[role].columns if name not in known]

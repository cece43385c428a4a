"""The one grammar of formulas, derived columns, filters and priors: R's, without its evaluation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from eightstep.errors import UserError
from eightstep.limits import MAX_FORMULA_CHARACTERS, MAX_NESTING

DATE_FUNCTIONS = ("year", "days_between", "years_between")
CROSSED = " × "
"""Joins the levels of the columns in strata()."""
AS_LEVELS = ("C", "factor", "strata")
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_NAME = r"[^\W\d][\w.]*"
_TOKEN = re.compile(
    r"\s*(?:(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)"
    rf"|(?P<name>{_NAME})|`(?P<name_in_ticks>[^`]+)`"
    r"""|(?P<text>"[^"]*"|'[^']*')"""
    r"|(?P<symbol>%in%|\*\*|\|\||&&|[=!<>]=|[-+*/:^~|&!<>=(),\[\]]))"
)
_SPELLINGS = {"and": "&", "&&": "&", "or": "|", "not": "!", "in": "%in%", "**": "^"}
_CONSTANTS = {"TRUE": "text", "FALSE": "text", "NA": "missing"}
_BINDING = {"~": 1, "|": 2, "||": 2, "&": 3, "+": 6, "-": 6, "*": 7, "/": 7, "%in%": 8, ":": 9, "^": 11}
_BINDING |= dict.fromkeys(COMPARISONS, 5)
_PREFIX_BINDING = {"!": 4, "-": 10, "+": 10}


@dataclass(frozen=True)
class Node:
    """`kind` is name, number, text, missing, call, keyword, list, brackets, prefix, sum or infix.

    A sum, and a run of `&` or of `|`, has any number of parts.
    """

    kind: str
    value: str = ""
    parts: tuple[Node, ...] = ()
    stand_in: str = ""
    """Printed in place of a value that may not be shown."""

    def walk(self) -> Iterator[Node]:
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(node.value for node in self.walk() if node.kind == "name"))

    @property
    def label(self) -> str:
        """The text for reports, where a lone column needs no backticks."""
        return self.value if self.kind == "name" else str(self)

    def is_call(self, *functions: str) -> bool:
        return self.kind == "call" and self.value in functions

    @property
    def is_literal(self) -> bool:
        return self.kind in ("number", "text")

    @property
    def unmasked(self) -> Node:
        return Node(self.kind, self.value, tuple(part.unmasked for part in self.parts))

    def is_infix(self, *symbols: str) -> bool:
        return self.kind == "infix" and self.value in symbols

    @property
    def options(self) -> tuple[Node, ...]:
        """The values on the right of %in%."""
        return self.parts[1].parts if self.parts[1].kind == "list" and self.parts[1].parts else self.parts[1:]

    def __str__(self) -> str:
        if self.stand_in:
            return self.stand_in
        parts = [str(part) for part in self.parts]
        match self.kind:
            case "name":
                return quoted(self.value)
            case "text":
                return f'"{self.value}"'
            case "call" | "brackets":
                return f"{self.value}({', '.join(parts)})"
            case "list":
                return f"[{', '.join(parts)}]"
            case "keyword":
                return f"{self.value} = {parts[0]}"
            case "prefix":
                return self.value + parts[0]
            case "sum":
                return parts[0] + "".join(
                    f" - {part.parts[0]}" if (part.kind, part.value) == ("prefix", "-") else f" + {part}"
                    for part in self.parts[1:]
                )
            case "infix":
                return (self.value if self.value in "^:" else f" {self.value} ").join(parts)
        return self.value


def quoted(column: str) -> str:
    """A column's name as it must be typed in a formula."""
    plain = re.fullmatch(_NAME, column) and column not in (*_SPELLINGS, *_CONSTANTS)
    return column if plain or is_date_call(column) else f"`{column}`"


def is_date_call(name: str) -> bool:
    return name.startswith(tuple(f"{function}(" for function in DATE_FUNCTIONS))


def with_dates_as_columns(node: Node) -> Node:
    """year(visit) becomes a column of that name: it is the predictor, and the date never reaches a model."""
    if node.is_call(*DATE_FUNCTIONS):
        return Node("name", str(node))
    return Node(node.kind, node.value, tuple(map(with_dates_as_columns, node.parts)))


def parse(source: str) -> Node:
    if len(source) > MAX_FORMULA_CHARACTERS:
        raise UserError(f"it has {len(source):,} characters, and the limit is {MAX_FORMULA_CHARACTERS:,}")
    parser = _Parser(source)
    node = parser.expression(0, 0)
    parser.expect("")
    return node


def _tokens(source: str) -> Iterator[Node]:
    position, end = 0, len(source.rstrip())
    while position < end:
        match = _TOKEN.match(source, position)
        if not match:
            raise UserError(_cannot_read(source, source[position:].strip()[0]))
        kind, position = str(match.lastgroup), match.end()
        value = match[kind]
        if kind == "name_in_ticks":
            yield Node("name", " ".join(value.split()))
        elif kind == "text":
            yield Node(kind, value[1:-1])
        elif value in _SPELLINGS:
            yield Node("symbol", _SPELLINGS[value])
        else:
            yield Node(_CONSTANTS.get(value, kind), value)
    yield Node("symbol", "")


def _cannot_read(source: str, found: str) -> str:
    problem = f"'{found}' is unexpected" if found else "it ends too early"
    advice = "A column name with spaces or signs goes in `backticks`."
    if found in ("`", '"', "'"):
        advice = (
            "Close it. If the config has ' #' in this value, put the whole value in quotes, or the rest is a comment."
        )
    return f"cannot read '{source[:200]}': {problem}. {advice}"


class _Parser:
    def __init__(self, source: str) -> None:
        self.source = source
        self.pending = list(_tokens(source))[::-1]

    def accept(self, symbol: str) -> bool:
        found = self.pending[-1] == Node("symbol", symbol)
        if found:
            self.pending.pop()
        return found

    def expect(self, symbol: str) -> None:
        if not self.accept(symbol):
            raise UserError(_cannot_read(self.source, self.pending[-1].value))

    def expression(self, binding: int, depth: int) -> Node:
        left = self.operand(depth)
        while (token := self.pending[-1]).kind == "symbol" and _BINDING.get(token.value, 0) > binding:
            symbol = self.pending.pop().value
            right = self.expression(_BINDING[symbol] - (symbol == "^"), depth + 1)
            if symbol in "+-":  # Sums stay flat, so that hundreds of terms need no recursion.
                earlier = left.parts if left.kind == "sum" else (left,)
                left = Node("sum", parts=(*earlier, right if symbol == "+" else Node("prefix", "-", (right,))))
            elif symbol in ("&", "|") and left.is_infix(symbol):
                left = Node("infix", symbol, (*left.parts, right))
            elif symbol in COMPARISONS and left.is_infix(*COMPARISONS):
                raise UserError(f"comparisons cannot be chained. Write {left} & {left.parts[1]} {symbol} {right}")
            else:
                left, depth = Node("infix", symbol, (left, right)), depth + 1
        return left

    def operand(self, depth: int) -> Node:
        if depth > MAX_NESTING:
            raise UserError(f"it nests more than {MAX_NESTING} operations, which is the limit")
        token = self.pending.pop()
        if token.kind == "name" and self.accept("("):
            arguments = self.arguments(")", depth)
            return Node("list", parts=arguments) if token.value == "c" else Node("call", token.value, arguments)
        if token.kind != "symbol":
            return token
        if token.value in _PREFIX_BINDING:
            return Node("prefix", token.value, (self.expression(_PREFIX_BINDING[token.value], depth + 1),))
        if token.value == "[":
            return Node("list", parts=self.arguments("]", depth))
        if token.value == "(":
            inner = self.expression(0, depth + 1)
            self.expect(")")
            return Node("brackets", parts=(inner,))
        raise UserError(_cannot_read(self.source, token.value))

    def arguments(self, closer: str, depth: int) -> tuple[Node, ...]:
        found: list[Node] = []
        while not self.accept(closer):
            if found:
                self.expect(",")
            node = self.expression(0, depth + 1)
            if node.kind == "name" and self.accept("="):
                node = Node("keyword", node.value, (self.expression(0, depth + 1),))
            found.append(node)
        return tuple(found)

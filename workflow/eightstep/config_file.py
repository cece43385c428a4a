"""From YAML, or a parent workflow's dictionary, to a validated Config."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from eightstep.config import Config
from eightstep.errors import UserError, located
from eightstep.limits import MAX_NESTING

_MOST_ALIASED_CHARACTERS = 200_000
# Under these keys a value that is cut short is still valid, so nothing later would notice.
_FREE_TEXT = {"title", "questions", "sheet", "missing", "levels", "units", "from", "to", "at"}
_HASH_IN_TEXT = re.compile(r"[ \t]+#(?:[^\s#]| of )")


def _needs_quotes(mark: Any, mistake: str, advice: str = "") -> UserError:
    return UserError(f"line {mark.line + 1}: YAML takes {mistake}, and drops it. Put the value in quotes.{advice}")


class _TextLoader(yaml.BaseLoader):
    """Keeps scalars as text: YAML would make the level `no` a boolean and the code `010` an 8."""

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self._keys: list[object] = []
        self._sizes: dict[yaml.Node, int] = {}
        self._aliased = 0
        self._unused_anchors: dict[str, Any] = {}

    def compose_document(self) -> Any:
        document = super().compose_document()
        for anchor, mark in self._unused_anchors.items():
            raise _needs_quotes(mark, f"'&{anchor}' for an anchor")
        return document

    def compose_node(self, parent: Any, index: Any) -> Any:
        event, aliased_before = self.peek_event(), self._aliased
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, super().compose_node(parent, index))
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise _needs_quotes(event.start_mark, "the '!' that starts this value for a tag")
        if len(self._keys) > MAX_NESTING:
            raise UserError(f"line {event.start_mark.line + 1} is nested more than {MAX_NESTING} deep")
        self._keys.append(index.value if isinstance(index, yaml.ScalarNode) else None)
        node: Any = super().compose_node(parent, index)
        if isinstance(event, yaml.ScalarEvent):
            self._check_whole(event)
        self._keys.pop()
        self._sizes[node] = 1 + node.end_mark.index - node.start_mark.index + self._aliased - aliased_before
        return node

    def _alias(self, event: Any, node: Any) -> Any:
        """Aliases of aliases grow exponentially, and one inside its own anchor has no end."""
        self._unused_anchors.pop(event.anchor, None)
        self._aliased += self._sizes.get(node, _MOST_ALIASED_CHARACTERS + 1)
        if self._aliased > _MOST_ALIASED_CHARACTERS:
            raise UserError(
                f"line {event.start_mark.line + 1}: its aliases stand for more than "
                f"{_MOST_ALIASED_CHARACTERS:,} characters, which is the limit"
            )
        return node

    def _check_whole(self, event: Any) -> None:
        if event.anchor:
            self._unused_anchors[event.anchor] = event.start_mark
        end = event.end_mark
        if not event.style and _FREE_TEXT.intersection(self._keys) and _HASH_IN_TEXT.match(end.buffer, end.pointer):
            raise _needs_quotes(end, "the text from '#' on for a comment", " Start a real comment with '# '.")

    def construct_scalar(self, node: Any) -> Any:
        return None if node.style is None and node.value in ("", "~", "null") else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise UserError(f"line {key.start_mark.line + 1} repeats the key '{key.value}'")
            seen.add(str(key.value))
        given = super().construct_mapping(node, deep)
        shared: Any = given.pop("<<", [])
        for defaults in shared if isinstance(shared, list) else [shared]:
            if not isinstance(defaults, dict):
                raise UserError(f"line {node.start_mark.line + 1}: '<<' takes a map, or a list of maps")
            given = defaults | given
        return given


def read_yaml(path: Path) -> dict[str, Any]:
    with located(str(path)):
        try:
            given = yaml.load(path.read_bytes(), _TextLoader)
        except OSError as error:
            raise UserError(f"cannot read the config: {error.strerror}") from None
        except yaml.YAMLError as error:
            raise UserError(
                f"not valid YAML. Quote any value that holds ': ' or starts with a sign such as ` or !.\n{error}"
            ) from None
        if not isinstance(given, dict):
            raise UserError("the config must be a map with the keys 'data' and 'models'")
        if "'__use_yte__':" in repr(given):  # At any depth. Snakemake would evaluate such a file as Python.
            raise UserError("unknown key '__use_yte__': a config cannot run code")
    return given


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in changes.items():
        both_maps = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both_maps else value
    return result


def _as_text(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(_as_text(key)): _as_text(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_text(item) for item in value]
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value)


def validate(given: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(_as_text(given))
    except ValidationError as error:
        raise UserError("\n".join(dict.fromkeys(map(_describe, error.errors())))) from None


def _describe(problem: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in problem["loc"] if "[" not in str(part))
    message = problem["msg"].removeprefix("Value error, ")
    if key.startswith("data.missing"):  # Pydantic would fault the list and the map in turn.
        key, message = "data.missing", "give a list of codes for each column, such as {age: [999]}, or one for all"
    elif problem["type"] == "missing":
        message = "this key is required"
    elif problem["type"] == "model_type":
        message = "this must be a map of keys and values"
    elif problem["type"] == "string_type" and isinstance(problem["input"], dict):
        message = "this must be text. Put it in quotes if it holds ': '"
    return f"{key}: {message}" if key else message

"""From YAML, or a parent workflow's dictionary, to a validated Config."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from eightstep.config import Config
from eightstep.errors import UserError, located


class _TextLoader(yaml.BaseLoader):
    """Keeps scalars as text: YAML would make the level `no` a boolean and the code `010` an 8."""

    def construct_scalar(self, node: Any) -> Any:
        return None if node.style is None and node.value in ("", "~", "null") else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise UserError(f"line {key.start_mark.line + 1} repeats the key '{key.value}'")
            seen.add(str(key.value))
        given = super().construct_mapping(node, deep)
        shared: Any = given.pop("<<", {})
        return shared | given


def read_yaml(path: Path) -> dict[str, Any]:
    with located(str(path)):
        try:
            given = yaml.load(path.read_bytes(), _TextLoader)
        except OSError as error:
            raise UserError(f"cannot read the config: {error.strerror}") from None
        except yaml.YAMLError as error:
            raise UserError(
                f"not valid YAML. Quote any value that holds ': ' or starts with a backtick.\n{error}"
            ) from None
        if not isinstance(given, dict):
            raise UserError("the config must be a map with the keys 'data' and 'models'")
        if "__use_yte__" in given:  # Snakemake would evaluate such a file as Python.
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
        raise UserError("\n".join(_describe(problem) for problem in error.errors())) from None


def _describe(problem: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in problem["loc"] if "[" not in str(part))
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "missing":
        message = "this key is required"
    elif problem["type"] == "model_type":
        message = "this must be a map of keys and values"
    elif problem["type"] == "string_type" and isinstance(problem["input"], dict):
        message = "this must be text. Put it in quotes if it holds ': '"
    return f"{key}: {message}" if key else message

"""Names and values as they must be typed in a config."""

import json
import re
from collections.abc import Iterable, Mapping


def as_yaml(text: str) -> str:
    is_plain = re.fullmatch(r"-?\w(?:[\w ~+()|./-]*[\w)])?", text) and text != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def flow_map(lists: Mapping[str, Iterable[object]]) -> str:
    """Such as {age: [998, 999]}."""
    entries = (f"{as_yaml(key)}: [{', '.join(as_yaml(str(item)) for item in items)}]" for key, items in lists.items())
    return f"{{{', '.join(entries)}}}"

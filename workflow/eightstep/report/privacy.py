"""The config as the report may show it. A filter or a recoding can name patients."""

from collections.abc import Collection

from eightstep.config import Config
from eightstep.data.syntax import parse
from eightstep.model.design import is_named_like_identifier


def without_identifiers(config: Config, groups: Collection[str]) -> Config:
    def identifies(column: str) -> bool:
        return column in groups or is_named_like_identifier(column)

    def hidden(source: str) -> str:
        named = next(filter(identifies, parse(source).columns), None)
        return f"(hidden, because it may name a {named})" if named else source

    data = config.data
    changes = {
        "where": data.where and hidden(data.where),
        "derive": {name: hidden(source) for name, source in data.derive.items()},
        "levels": {name: ["(hidden)"] if identifies(name) else levels for name, levels in data.levels.items()},
    }
    return config.model_copy(
        update={"data": data.model_copy(update={key: value for key, value in changes.items() if value})}
    )

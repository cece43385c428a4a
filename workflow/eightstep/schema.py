"""Prints the config's JSON Schema, which config/schema.json holds for editors."""

import json

from eightstep.config import Config
from eightstep.model.families import FAMILIES


def config_schema() -> str:
    schema = Config.model_json_schema()
    for section in (schema, schema["$defs"]["Candidate"]):
        section["properties"]["family"]["enum"] = list(FAMILIES)
    # The config is read as text, so a number or a boolean may stand wherever text does.
    return json.dumps(schema, indent=1).replace('"type": "string"', '"type": ["string", "number", "boolean"]')


if __name__ == "__main__":
    print(config_schema())

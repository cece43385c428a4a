"""Prints the config's JSON Schema, which config/schema.json holds for editors."""

import json

from eightstep.config import Config
from eightstep.model.families import CONSTANTS, FAMILIES
from eightstep.wording import joined


def config_schema() -> str:
    schema = Config.model_json_schema()
    for section in (schema, schema["$defs"]["Candidate"]):
        section["properties"]["family"]["enum"] = list(FAMILIES)
    priors = schema["$defs"]["Priors"]
    priors["additionalProperties"] = False
    for name in CONSTANTS:
        owners = [family.name for family in FAMILIES.values() if name in family.links]
        priors["properties"][name] = priors["properties"]["group_sd"] | {
            "description": f"The parameter {name} of {joined(owners)}.",
            "title": name.capitalize(),
        }
    # The config is read as text, so a number or a boolean may stand wherever text does.
    return json.dumps(schema, indent=1).replace('"type": "string"', '"type": ["string", "number", "boolean"]')


if __name__ == "__main__":
    print(config_schema())

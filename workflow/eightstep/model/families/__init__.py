"""The table of families: every module here holds one, as FAMILY."""

from importlib import import_module
from pkgutil import iter_modules

from eightstep.errors import UserError, suggestion
from eightstep.model.family import Family

FAMILIES: dict[str, Family] = {
    module.name: import_module(f"{__name__}.{module.name}").FAMILY for module in iter_modules(__path__)
}
CONSTANTS = {own.name: own for family in FAMILIES.values() for own in family.parameters if own.default}
"""Each is a key of `priors`."""


def family_named(name: str) -> Family:
    if name not in FAMILIES:
        raise UserError(f"family: there is no family '{name}'. {suggestion(name, FAMILIES)}")
    return FAMILIES[name]

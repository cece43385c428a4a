"""The digest of a module of this package, with all of the package that importing it would run."""

import ast
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

from eightstep.runtime.fingerprints import digest, file_digest
from eightstep.runtime.locations import PACKAGE

_IMPORTERS = ("import_module", "__import__")


@cache
def code_digest(module: str, root: Path = PACKAGE) -> str:
    found, pending = set(), list(_files(module, root))
    while pending:
        if (file := pending.pop()) not in found:
            found.add(file)
            pending += _imported(file, root)
    return digest(*(_content(file) for file in sorted(found)))


_content = cache(file_digest)


@cache
def _files(module: str, root: Path) -> list[Path]:
    """The module's file and those of the packages round it. A name that is no module of ours has none of its own."""
    top, *parts = module.split(".")
    if top != root.name:
        return []
    path, outer = root.joinpath(*parts), _files(module.rpartition(".")[0], root)
    return outer + [file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()]


@cache
def _imported(file: Path, root: Path) -> list[Path]:
    source, package = file.read_text(encoding="utf-8"), ".".join(file.parent.relative_to(root.parent).parts)
    tree, names, files = ast.parse(source), list[str](), list[Path]()
    importers = set(_IMPORTERS)
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{origin}.{alias.name}" for alias in node.names]
            importers |= {alias.asname for alias in node.names if alias.name in _IMPORTERS and alias.asname}
            if node.names[0].name == "*":  # A package's __all__ may name any of its modules.
                files += _below(origin, root)
    for node in ast.walk(tree) if any(word in source for word in _IMPORTERS) else ():
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in importers:
            files += _below(_known_start(node, package) or root.name, root)
    return files + [file for name in names for file in _files(name, root)]


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """At any depth. Passing over expressions saves most of the time."""
    for child in (
        child for part in ("body", "orelse", "finalbody", "handlers", "cases") for child in getattr(node, part, ())
    ):
        yield child
        yield from _statements(child)


def _known_start(call: ast.Call, package: str) -> str:
    """The module or package inside which a name that is computed must lie; empty if it could be any."""
    match call.args:
        case [ast.Constant(str(name))]:
            return name
        case [ast.JoinedStr([ast.Constant(str(start)), *_])]:
            return start.rpartition(".")[0]
        case [ast.JoinedStr([ast.FormattedValue(ast.Name("__name__" | "__package__")), *_])]:
            return package
    return ""


def _below(module: str, root: Path) -> list[Path]:
    top, *parts = module.split(".")
    return [*_files(module, root), *root.joinpath(*parts).glob("**/*.py")] if top == root.name else []

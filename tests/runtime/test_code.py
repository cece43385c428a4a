import pytest

from eightstep.runtime.code import code_digest

FORMS = [
    "import pack.inner.leaf",
    "import os, pack.inner.leaf as leaf",
    "from pack.inner import leaf",
    "from pack.inner import (\n    other,  # One (of two).\n    leaf as renamed,\n)",
    "from pack.inner.leaf import VALUE",
    "from pack.inner import *",
    "from .inner import leaf",
    "from .inner.leaf import VALUE",
    "from . import between",
    "import pack.inner.other",
    "def late():\n    try:\n        pass\n    except OSError:\n        from pack.inner import leaf",
    "if True: x = 1; import pack.inner.leaf",
    "import importlib\nimportlib.import_module('pack.inner.leaf')",
    "from importlib import import_module as load\nload('.leaf', 'pack.inner')",
    "from importlib import import_module\nfound = [import_module(f'pack.inner.{name}') for name in ['leaf']]",
    "__import__('pack.' + 'inner.leaf')",
]


def digest_with(root, source, **changes):
    files = {"__init__": "", "main": source, "between": "import pack.inner.leaf", "apart": "", "inner/__init__": ""}
    for name, text in (files | {"inner/leaf": "VALUE = 1", "inner/other": "from . import leaf"} | changes).items():
        (path := root / "pack" / f"{name}.py").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return code_digest("pack.main", root / "pack")


@pytest.mark.parametrize("source", FORMS)
@pytest.mark.parametrize("changed", ["inner/leaf", "inner/__init__", "__init__"])
def test_every_form_of_import_is_seen(tmp_path, source, changed):
    same, again = (digest_with(tmp_path / folder, source) for folder in "ab")
    assert same == again != digest_with(tmp_path / "c", source, **{changed: "VALUE = 2"})


def test_what_is_not_imported_does_not_count(tmp_path):
    source = "import os\nfrom pack.inner import leaf\nTEXT = '''\nimport pack.apart\n'''"
    assert digest_with(tmp_path / "a", source) == digest_with(tmp_path / "b", source, apart="VALUE = 2")

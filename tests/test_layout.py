"""Imports point one way, no peer does our searching, and public names show how to use them."""

import ast
import inspect
import re
import sys
from importlib import import_module
from pathlib import Path

import pytest

import nearkin

SOURCE = Path(nearkin.__file__).parent

# What each part of the package may import of the others. A part names only those above it.
SEARCH = {"engine", "limits", "storage", "checks", "space", "snapshot", "index"}
PARTS = {
    "engine": set(),
    "limits": set(),
    "storage": set(),
    "checks": {"engine", "limits"},
    "space": {"engine", "limits", "checks"},
    "snapshot": {"engine", "checks", "space"},
    "index": SEARCH - {"index"},
    "learn": SEARCH,
    "neighbors": SEARCH | {"learn"},
    "spatial": SEARCH | {"learn"},
    "distributed": SEARCH | {"learn"},
    "tables": SEARCH | {"learn"},
    "textbook": {"checks"},
    "plot": SEARCH | {"learn", "textbook"},
    "cli": SEARCH | {"tables", "textbook", "plot"},
    "__init__": {"index", "tables"},
    "__main__": {"cli"},
}
# The libraries that each may import, besides NumPy and Python's own.
LIBRARIES = {
    "engine": {"llvmlite", "numba", "threadpoolctl"},
    "neighbors": {"scipy", "sklearn"},
    "spatial": {"scipy"},
    "distributed": {"dask", "distributed"},
    "tables": {"charset_normalizer", "fastexcel", "pandas", "polars", "xlsxwriter"},
    "textbook": {"polars"},
    "plot": {"PIL", "matplotlib"},
    "cli": {"polars", "rich", "typer"},
}
# Other peers are in no list above. These two are, for their protocols and their distances.
PEER_SEARCH = re.compile(
    r"sklearn\.neighbors|scipy\.spatial(?!\.distance)|scipy\.cluster|sklearn\..*_argmin"
)
PUBLIC_MODULES = [
    "nearkin",
    *(f"nearkin.{face}" for face in ("distributed", "neighbors", "plot", "spatial", "textbook")),
]


def imported_by(path):
    """The full name of everything that a file imports, at any depth of nesting."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name != "nearkin")
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{'.' * node.level}{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "nearkin":
            # The package imports a name's module when it is first used.
            yield getattr(getattr(nearkin, node.attr), "__module__", f"nearkin.{node.attr}")


@pytest.fixture(scope="module")
def imports():
    files = sorted(SOURCE.rglob("*.py"))
    return [(path.relative_to(SOURCE), name) for path in files for name in imported_by(path)]


def allowed(path, name):
    part, (package, *inside) = path.parts[0].removesuffix(".py"), name.split(".")
    if package == "nearkin":
        return inside[0] in {part, "__version__", *PARTS[part]}
    return package in sys.stdlib_module_names or package in {"numpy", *LIBRARIES.get(part, ())}


def test_the_parts_form_no_cycle():
    assert all(PARTS[part] <= set(list(PARTS)[:place]) for place, part in enumerate(PARTS))


def test_each_part_imports_only_what_it_may(imports):
    assert [f"{path}: {name}" for path, name in imports if not allowed(path, name)] == []


def test_no_peer_is_asked_to_search(imports):
    assert [f"{path}: {name}" for path, name in imports if PEER_SEARCH.match(name)] == []


def public_objects(module):
    named = {name: getattr(module, name) for name in module.__all__}
    return {name: value for name, value in named.items() if callable(value)}


@pytest.mark.parametrize("module", PUBLIC_MODULES)
def test_public_names_have_an_example(module):
    public = public_objects(import_module(module))
    assert [name for name, value in public.items() if ">>>" not in (value.__doc__ or "")] == []


@pytest.mark.parametrize("module", PUBLIC_MODULES)
def test_public_methods_have_a_docstring(module):
    bare = [
        f"{name}.{attribute}"
        for name, value in public_objects(import_module(module)).items()
        for attribute, member in inspect.getmembers(value)
        if not attribute.startswith("_")
        and (inspect.isroutine(member) or isinstance(member, property))
        and not inspect.getdoc(member)
    ]
    assert bare == []

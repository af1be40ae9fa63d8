"""Data flows one way, so imports do too."""

import ast

import pytest

from tests.helpers import ROOT

PACKAGE = ROOT / "spectral_cli"
BASE = {
    "arrays",
    "errors",
    "options",
    "parallel",
    "progress",
    "resources",
    "sparse_rows",
    "__version__",
}
MAY_IMPORT = {
    "io": set(),
    "geometry": set(),
    "scores": {"geometry"},
    "baselines": {"geometry"},
    "graph": {"geometry"},
    "embedding": {"geometry", "graph", "baselines"},
    "method": {"geometry", "graph", "embedding", "baselines", "scores"},
    "estimators": {"geometry", "graph", "embedding", "baselines"},
    "explanation": {"geometry", "graph", "embedding", "scores"},
    "dataset": {"io", "geometry", "graph", "method", "scores"},
}
MAY_IMPORT["formats"] = set(MAY_IMPORT)
MAY_IMPORT["tasks"] = set(MAY_IMPORT)
MAY_IMPORT["report"] = set()  # it draws what it is given, and computes nothing
MAY_IMPORT["cli"] = set(MAY_IMPORT)
LIBRARY_USERS = {
    "click": {"cli"},
    "rich": {"report"},
    "matplotlib": {"report"},
    "pyarrow": {"io", "dataset", "tasks"},
    "distributed": {"io"},
    "PIL": {"io"},
    "scipy": set(MAY_IMPORT) - {"report", "cli"},
    "sklearn": set(),
    "pandas": {"io", "dataset", "explanation", "tasks"},
}


def statements(node):
    """All that run: an import under TYPE_CHECKING only names a type."""
    if not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from statements(child)


def imported_by(package):
    walk = statements if package == "report" else ast.walk
    for path in (PACKAGE / package).glob("*.py"):
        for node in walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
                yield from (prefix + alias.name.split(".") for alias in node.names)


def test_every_package_has_its_place():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(MAY_IMPORT)


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_a_package_imports_only_what_comes_before_it(package):
    names = list(imported_by(package))
    ours = {parts[1] for parts in names if parts[0] == "spectral_cli"}
    assert ours <= MAY_IMPORT[package] | BASE | {package}
    assert all(package in LIBRARY_USERS.get(parts[0], {package}) for parts in names)

"""What import-linter's layers do not hold. Imports inside functions, and those for type checkers, count."""

from graphlib import TopologicalSorter

import grimp
import pytest

ABOVE = tuple(f"relight.state.{name}" for name in ("recall", "memory", "journal", "validators", "notebook"))


@pytest.fixture(scope="module")
def imports():
    graph = grimp.build_graph("relight", cache_dir=None)
    return {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}


def test_no_import_circle(imports):
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 200


def test_the_rest_of_state_knows_nothing_of_the_notebook_and_what_builds_on_it(imports):
    below = [name for name in imports if name.startswith("relight.state.") and not name.startswith(ABOVE)]
    assert below
    assert [(name, used) for name in below for used in imports[name] if used.startswith(ABOVE)] == []

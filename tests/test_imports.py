"""No modules import each other in a circle, not even from inside a function."""

from graphlib import CycleError, TopologicalSorter

import grimp


def circles(package):
    """Circles of imports, until none is left. Those under `TYPE_CHECKING` never run."""
    graph = grimp.build_graph(package, exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    while True:
        try:
            return TopologicalSorter(imports).prepare()
        except CycleError as fault:
            circle = fault.args[1][::-1]
            imports[circle[0]].remove(circle[1])
            yield circle


def test_no_imports_run_in_a_circle():
    assert [" -> ".join(circle) for circle in circles("catoptics")] == []


def test_an_import_counts_inside_a_function_and_not_under_type_checking(tmp_path, monkeypatch):
    (tmp_path / "ring").mkdir()
    for name, source in {
        "__init__": "",
        "a": "import ring.b, ring.c",
        "b": "def later():\n    import ring.a",
        "c": "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import ring.a",
    }.items():
        (tmp_path / "ring" / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    assert list(map(set, circles("ring"))) == [{"ring.a", "ring.b"}]

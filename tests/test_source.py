"""Rules on the source itself, which no linter knows."""

import ast
import inspect
import re
from collections import Counter
from pathlib import Path

import omistat as om
import omistat_containers
import omistat_methods
from omistat.reporting import script

FILES = [
    path
    for package in (om, omistat_containers, omistat_methods)
    for path in sorted(Path(package.__file__).parent.rglob("*.py"))
]
NODES = [(path, node) for path in FILES for node in ast.walk(ast.parse(path.read_text("utf-8")))]
PYTHON = re.compile(r"\bom\.(io|pp|tl|get|pl)\b|(?<![\w#-])[a-z_]{3,}=(?!=)")


def calls_of(*names):
    return [
        (path, node)
        for path, node in NODES
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in names
    ]


def plain_texts(node):
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif not (isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Code"):
        for child in ast.iter_child_nodes(node):
            yield from plain_texts(child)


def test_messages_mention_arguments_and_functions_as_data():
    spelled = [
        f"{path.name}:{node.lineno}"
        for path, node in calls_of("InputError", "warn", "check_size", "refuse_cells", "unknown")
        if any(map(PYTHON.search, plain_texts(node)))
    ]
    assert spelled == []


def test_mentions_name_what_exists():
    namespaces = (om.io, om.pp, om.tl, om.get, om.pl, om.sim, om.datasets)
    functions = [getattr(space, name) for space in namespaces for name in space.__all__]
    known = {name for function in functions for name in inspect.signature(function).parameters}
    for _, node in calls_of("Argument", "Function"):
        if isinstance(first := node.args[0], ast.Constant):
            if node.func.id == "Function":
                assert script.public(first.value)
            else:
                assert first.value in known | {"transform", "impute"}


def test_no_two_classes_share_a_name():
    names = Counter(node.name.lstrip("_") for _, node in NODES if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []

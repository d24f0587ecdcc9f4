"""The limits that keep the library easy to find one's way in. `make lint` checks its imports."""

import ast
import re
from collections import Counter

import pytest

from harness.support import ROOT

MODULES = [path for path in (ROOT / "src").rglob("*.py") if path.name != "__init__.py"]


def test_no_folder_holds_more_than_14_modules():
    counts = Counter(path.parent for path in MODULES)
    assert {folder: count for folder, count in counts.items() if count > 14} == {}


def test_a_class_name_means_one_thing():
    names = Counter(
        node.name
        for path in MODULES
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [("tests", "benchmarks"), ("benchmarks", "tests"), ("harness", "tests|benchmarks")],
)
def test_tests_and_benchmarks_share_code_only_through_the_harness(package, forbidden):
    importing = re.compile(rf"^\s*(from|import) ({forbidden})\b", re.MULTILINE)
    files = (ROOT / package).rglob("*.py")
    assert [path for path in files if importing.search(path.read_text())] == []

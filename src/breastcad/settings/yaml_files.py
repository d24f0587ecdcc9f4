"""This module reads a settings file, and explains faults that YAML ignores or words badly."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from breastcad.errors import InputError


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """Refuse a key that is written twice, since its first value would be silently lost."""
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"{key.value} stands twice. Merge the two"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_settings(path: Path) -> dict[str, Any]:
    """Return the settings in a YAML file. A file that is empty, or all comments, holds none."""
    try:
        settings = yaml.load(path.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        tabs = ". Indent with spaces, not tabs" if "'\\t'" in str(error.problem) else ""
        raise InputError(f"{path}, line {line}: {error.problem}{tabs}.") from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if not isinstance(settings, dict | None):
        raise InputError(f"{path} must hold `key: value` lines, with a space after each colon.")
    return settings or {}

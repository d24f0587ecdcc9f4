"""This module writes `config/config.yaml` and `docs/settings.md` from the typed settings.

Run `make reference` after changing a setting.
"""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from breastcad.settings.base import SettingsGroup
from breastcad.settings.run import Settings

YAML_HEAD = """\
# The defaults: the best method we know. `make reference` writes this file.
# Put your own settings in a config.yaml in the working folder; they win over these.
"""
PAGE_HEAD = """\
# Settings

Later settings win: `config/config.yaml`, then `config.yaml` in the working folder, then each file
after `--configfile`. Sections merge key by key. Give `--configfile` once, with all its files, and
put targets before it:

```sh
breastcad run mri --configfile config/paper.yaml config/small.yaml
```

| Preset | Sets |
|---|---|
| `config/config.yaml` | The defaults below |
| `config/paper.yaml` | Both papers' methods. It sets every method key, whatever the defaults |
| `config/small.yaml` | On top of either: networks and training that take minutes on two CPU cores |
| `config/ready.yaml` | Fine-tunes the ready models |
| `config/ready_models.yaml` | The tables from which the target `ready_models` builds those models |

Relative paths start from the working folder. Every setting is checked before any job starts.
Threads, memory and partitions are not settings: see [the cluster page](cluster.md).
"""


class SettingEntry(NamedTuple):
    """A SettingEntry describes one setting or section. `keys` is its path from the top."""

    keys: tuple[str, ...]
    meaning: str
    default: Any
    is_section: bool


def entries(section: SettingsGroup, above: tuple[str, ...] = ()) -> Iterator[SettingEntry]:
    """Yield every setting and section, with each section's own settings before its subsections."""
    fields, meanings = type(section).model_fields, _docstrings(type(section))
    for name in sorted(fields, key=lambda name: isinstance(getattr(section, name), SettingsGroup)):
        value, keys = getattr(section, name), (*above, name)
        meaning = " ".join(meanings.get(name, "").split())
        yield SettingEntry(
            keys, meaning, section.plain(name)[name], isinstance(value, SettingsGroup)
        )
        if isinstance(value, SettingsGroup):
            yield from entries(value, keys)


def defaults_yaml() -> str:
    """Return the text of `config/config.yaml`: each default, below a comment on its meaning."""
    lines = [YAML_HEAD]
    for keys, meaning, default, is_section in entries(Settings()):
        indent = "  " * (len(keys) - 1)
        comment = textwrap.wrap(meaning, 98 - len(indent))
        lines += [""] * is_section + [f"{indent}# {line}" for line in comment]
        lines.append(f"{indent}{keys[-1]}:" + ("" if is_section else f" {_yaml(default)}"))
    return "\n".join(lines) + "\n"


def manual_page() -> str:
    """Return the text of `docs/settings.md`, which has a table for each section."""
    table = ["", "| Setting | Default | Meaning |", "|---|---|---|"]
    lines = [PAGE_HEAD, "## Whole run", *table]
    for keys, meaning, default, is_section in entries(Settings()):
        if is_section:
            lines += ["", f"{'#' * min(len(keys) + 1, 3)} `{'.'.join(keys)}`", "", meaning, *table]
        else:
            lines.append(f"| `{keys[-1]}` | `{_yaml(default)}` | {meaning} |")
    return "\n".join(lines) + "\n"


def _docstrings(section: type[SettingsGroup]) -> dict[str, str]:
    """Return each field's docstring. pydantic could read them, but would slow every job's start."""
    docstrings = {}
    for owner in reversed(section.__mro__[: section.__mro__.index(SettingsGroup)]):
        (definition,) = ast.parse(inspect.getsource(owner)).body
        for pair in pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(ast.Name(field)), ast.Expr(ast.Constant(str(text))):
                    docstrings[field] = text
    return docstrings


def _yaml(value: Any) -> str:
    flow = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=1000)
    return flow.strip()[1:-1]


if __name__ == "__main__":
    Path("config/config.yaml").write_text(defaults_yaml(), "utf-8")
    Path("docs/settings.md").write_text(manual_page(), "utf-8")

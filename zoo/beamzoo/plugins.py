"""Classes that this package, or a user's, declares as entry points."""

from functools import cache
from importlib.metadata import entry_points
from typing import Any

from beamzoo.errors import unknown_name


@cache
def find_plugin(group: str, name: str, kind: str) -> Any:
    declared = entry_points(group=group)
    if name not in declared.names:
        raise unknown_name(kind, name, declared.names)
    return declared[name].load()

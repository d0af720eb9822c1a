"""Values of a study as people type them."""

from typing import Any

from pydantic import BeforeValidator


def listed(value: Any) -> Any:
    """A lone value stands for a list of one."""
    return value if isinstance(value, list | tuple | dict | None) else [value]


Listed = BeforeValidator(listed)
Lowered = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)

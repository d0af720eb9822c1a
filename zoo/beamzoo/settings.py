"""Validated settings from YAML files and keywords, with errors that name the key."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.reader import ReaderError

from beamzoo.errors import InputError, unknown_name

MAX_YAML_BYTES = 1_000_000


class Settings(BaseModel):
    """An immutable group of settings that refuses keys it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, dict):
            for key in values:
                if key not in cls.model_fields:
                    raise unknown_name("key", str(key), cls.model_fields)
        return values

    @classmethod
    def parse(cls, values: Any, source: str) -> Self:
        """Validate `values`; `source` tells the user where they came from."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(f"{source}: {describe_problems(error)}") from None


def describe_problems(error: ValidationError) -> str:
    problems = []
    for problem in error.errors()[:5]:
        key = ".".join(str(part) for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{key}: {message}" if key else message)
    return "\n".join(dict.fromkeys(problems))


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML 1.2 file. Duplicate keys are an error."""
    if path.stat().st_size > MAX_YAML_BYTES:
        raise InputError(f"{path} is larger than the {MAX_YAML_BYTES:,} bytes allowed for a YAML file.")
    try:
        values = YAML(typ="safe", pure=True).load(path)
        size = _expanded_size(values, {})
    except ReaderError as error:
        raise InputError(f"{path} is not plain text ({error.reason}). Save it as UTF-8.") from None
    except (YAMLError, ValueError, RecursionError) as error:
        cause = str(error).split("To suppress this check")[0].strip()
        if "\N{NO-BREAK SPACE}".encode() in path.read_bytes():
            cause += "\nIt holds no-break spaces, as text copied from a web page does. Use ordinary ones."
        raise InputError(f"{path} is not valid YAML: {cause}") from None
    if size > MAX_YAML_BYTES:
        raise InputError(f"The aliases in {path} expand to more than {MAX_YAML_BYTES:,} values.")
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold 'key: value' lines.")
    return values


def _expanded_size(value: Any, known: dict[int, int]) -> int:
    if isinstance(value, dict | list) and id(value) not in known:
        members = value.values() if isinstance(value, dict) else value
        known[id(value)] = 1 + sum(_expanded_size(member, known) for member in members)
    return known.get(id(value), 1)

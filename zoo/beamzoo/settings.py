"""Validated settings from YAML files and keywords, with errors that name the key."""

import re
from pathlib import Path
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from beamzoo.errors import InputError, unknown_name

MAX_YAML_BYTES = 1_000_000
_INVISIBLE = {
    "\t": "It holds tabs. Use spaces.",
    "\N{NO-BREAK SPACE}": "It holds no-break spaces, as text copied from a web page does. Use ordinary ones.",
}


class Settings(BaseModel):
    """An immutable group of settings that refuses keys it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, values: Any) -> Any:
        if isinstance(values, dict):
            for key, value in values.items():
                if key not in cls.model_fields:
                    raise unknown_name("key", str(key), cls.model_fields)
                if isinstance(value, bool) and _is_number(cls.model_fields[key].annotation):
                    raise InputError(f"{key} must be a number, not {str(value).lower()}.")
        return values

    @classmethod
    def parse(cls, values: Any, source: str) -> Self:
        """Validate `values`; `source` tells the user where they came from."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(f"{source}: {describe_problems(error)}") from None


def _is_number(annotation: Any) -> bool:
    """Pydantic would take true for 1."""
    return any(kind in (int, float) for kind in (annotation, *get_args(annotation)))


def describe_problems(error: ValidationError) -> str:
    problems, found = [], error.errors()
    # A list whose items were refused is also reported as too short, which would mislead.
    containers = {problem["loc"][:-1] for problem in found}
    found = [each for each in found if each["type"] != "too_short" or each["loc"] not in containers]
    for problem in found[:5]:
        key = ".".join(str(part) for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{key}: {message}" if key else message)
    return "\n".join(dict.fromkeys(problems))


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML 1.2 file. Duplicate keys are an error."""
    if path.stat().st_size > MAX_YAML_BYTES:
        raise InputError(f"{path} is larger than the {MAX_YAML_BYTES:,} bytes allowed for a YAML file.")
    values = parse_yaml(path.read_bytes(), str(path))
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold 'key: value' lines.")
    return values


def parse_yaml(content: str | bytes, source: str) -> Any:
    try:
        values = YAML(typ="safe", pure=True).load(content)
        size = _expanded_size(values, {})
    except ReaderError as error:
        raise InputError(f"{source} is not plain text ({error.reason}). Save it as UTF-8.") from None
    except MarkedYAMLError as error:
        raise InputError(f"{source} is not valid YAML: {_describe_syntax(error)}") from None
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{source} is not valid YAML: {error}") from None
    if size > MAX_YAML_BYTES:
        raise InputError(f"The aliases in {source} expand to more than {MAX_YAML_BYTES:,} values.")
    return values


def _describe_syntax(error: MarkedYAMLError) -> str:
    """The problem and its lines, without advice meant for programmers, and any invisible cause."""
    cause = re.sub(r'in "<\w+ string>", ', "", str(error).split("To suppress this check")[0].strip())
    hints = [hint for character, hint in _INVISIBLE.items() if character in error.problem_mark.buffer]
    return "\n".join([cause, *hints])


def _expanded_size(value: Any, known: dict[int, int]) -> int:
    if isinstance(value, dict | list) and id(value) not in known:
        members = value.values() if isinstance(value, dict) else value
        known[id(value)] = 1 + sum(_expanded_size(member, known) for member in members)
    return known.get(id(value), 1)

"""Errors whose message is meant for the user. The commands print them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class BeamzooError(Exception):
    """Something the user can put right; the message names the cause."""


class InputError(BeamzooError, ValueError):
    """A file, array or setting that cannot be used as given."""


class MissingParametersError(InputError):
    """A file lacks parameters or leaves them ambiguous; `names` are the keywords that would settle it."""

    def __init__(self, message: str, names: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.names = tuple(names)


class MismatchError(InputError):
    """A scan lies outside the acquisitions that a model was validated on."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """An error that suggests the nearest name and lists those that would have worked."""
    choices = sorted(known)
    nearest = get_close_matches(name, choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}.")

"""What a user can tell a reader about a scan, and how a reader asks for it."""

import math
import re
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from beamzoo import quantities
from beamzoo.errors import InputError, MissingParametersError, unknown_name
from beamzoo.probes import MAX_ELEMENTS, Probe
from beamzoo.quantities import Angle, Bandwidth, ElementSize, Frequency, Length, Position, SoundSpeed, Time
from beamzoo.readers.stored import AXES
from beamzoo.settings import Settings

# These mean something for some formats only.
FORMAT_KEYS = {"variable", "axes", "buffer", "sequence", "channel_map", "track", "site"}
_AXIS_SYNONYMS = {"angle": "transmit", "line": "transmit", "channel": "element", "time": "sample"}


def _as_list(values: Any) -> list[Any]:
    """A list from one value, an array, or text such as "-5, 0, 5 deg". A lone unit at the end serves all."""
    if isinstance(values, str) and re.fullmatch(r"\s*[-+]?\d+,\d+\s*[^\d\s.,;]+\s*", values):
        one, two = values.replace(",", "."), values.replace(",", ", ")
        raise InputError(f"{values} could be one number or two; write '{one}' or '{two}'.")
    items: list[Any] = []
    for value in values if isinstance(values, list | tuple) else np.ravel(values).tolist():
        is_text = isinstance(value, str)
        items += (
            re.split(r"\s*[,;]\s*|\s+(?=[-+\N{MINUS SIGN}.\d])", value.strip("[]() ")) if is_text else [value]
        )
    units = [re.search(r"[\d.]\s*([^\d\s.]+)$", item) if isinstance(item, str) else None for item in items]
    if items and units[-1] and not any(units[:-1]):
        return [f"{item} {units[-1][1]}" for item in items[:-1]] + items[-1:]
    return items


def _as_angles(values: Any) -> list[Any]:
    angles = _as_list(values)
    sizes = {re.sub(r"^[-+]|\.0*$", "", str(angle)) for angle in angles}
    if "1" in sizes and sizes <= {"0", "1"}:
        raise InputError("An angle of 1 could be either; write '1 deg' or '1 rad'.")
    return angles


def _as_word(text: Any) -> str:
    return str(text).strip().lower().replace("centered", "centred").replace("center", "centre")


def _as_rows(values: Any) -> Any:
    if isinstance(values, str):
        return _as_word(values)
    return np.atleast_2d(np.asarray(values, float)).tolist()


def _as_axes(names: Any) -> Any:
    words = re.findall(r"\w+", names) if isinstance(names, str) else map(str, np.ravel(names))
    axes = [_AXIS_SYNONYMS.get(word, word) for word in (word.lower().removesuffix("s") for word in words)]
    for axis in axes:
        if axis not in AXES:
            raise unknown_name("axis", axis, AXES)
    if len(set(axes)) < len(axes) or not {"element", "sample"} <= set(axes):
        raise InputError("Name each axis once, with element and sample among them.")
    return axes


def _as_focus(value: Any) -> float:
    is_plane = str(value).strip().lower() in ("plane", "inf")
    return math.inf if is_plane else quantities.position(value) or math.inf


def _frequency_or_zero(value: Any) -> float:
    return 0.0 if value in (0, "0") else quantities.frequency(value)


_Element = Annotated[int, Field(ge=-1, lt=MAX_ELEMENTS)]
_Many = BeforeValidator(_as_list)
_AnyFloat = Annotated[float, Field(allow_inf_nan=True)]


class ScanParameters(Settings):
    """Values that a file lacks, or that replace its own. SI units, or text with a unit ("5.2 MHz")."""

    variable: str | None = Field(None, description="the array that holds the samples")
    axes: Annotated[list[str], BeforeValidator(_as_axes)] | None = Field(
        None, description=f"the order of its axes, from {', '.join(AXES)}"
    )
    probe: Probe | None = Field(None, description="a catalogue probe, such as L7-4")
    pitch: ElementSize | None = Field(None, description="element spacing, such as 0.3 mm")
    radius: Length | None = Field(None, description="a convex array's radius of curvature")
    fs: Frequency | None = Field(None, description="sampling frequency, such as 20 MHz")
    fc: Frequency | None = Field(None, description="centre frequency of the echoes, such as 5 MHz")
    c: SoundSpeed | None = Field(None, description="speed of sound, such as 1540 m/s")
    bandwidth: Bandwidth | None = Field(None, description="the echoes' width at -6 dB, such as 60%")
    demodulation_frequency: Annotated[float, BeforeValidator(_frequency_or_zero)] | None = Field(
        None, description="the frequency by which complex samples were mixed down"
    )
    t0: Annotated[list[Time], _Many] | None = Field(
        None, description="time of the first sample, after the first element fires"
    )
    clock: Annotated[Literal["firing", "centre"], BeforeValidator(_as_word)] = Field(
        "firing", description="'centre' if t0 counts from when the wave leaves the centre of its aperture"
    )
    pulse_delay: Time | None = Field(None, description="time from the start of the pulse to its peak")
    angles: Annotated[list[Angle], BeforeValidator(_as_angles)] | None = Field(
        None, description="steering of each transmit, such as '-5, 0, 5 deg'"
    )
    focus: Annotated[list[Annotated[_AnyFloat, BeforeValidator(_as_focus)]], _Many] | None = Field(
        None, description="transmit focal distance: negative if diverging, or 'plane'"
    )
    origins: Annotated[list[Position], _Many] | None = Field(
        None, description="x at which each transmit's axis leaves the array"
    )
    aperture: int | None = Field(
        None, ge=1, le=MAX_ELEMENTS, description="how many elements fire, around each origin"
    )
    delays: Annotated[list[list[_AnyFloat]], BeforeValidator(_as_rows)] | None = Field(
        None, description="firing times [transmit, element], NaN where silent"
    )
    receive: Annotated[list[list[_Element]] | Literal["centred"], BeforeValidator(_as_rows)] | None = Field(
        None, description="the element behind each [transmit, channel], from 0; or 'centred' on each origin"
    )
    delayed: bool | None = Field(None, description="whether the receive delays are already applied")
    buffer: int | None = Field(None, ge=1, description="Verasonics: the receive buffer, from 1")
    sequence: Annotated[list[int], _Many] | None = Field(
        None, description="Verasonics: the TX of each acquisition in a frame, from 1"
    )
    channel_map: str | None = Field(None, description="Verasonics: Connector, ConnectorES or none")
    track: int | None = Field(None, ge=0, description="zea: the track, from 0")
    site: str | None = Field(None, description="CUBDL: site and number of the scan, such as MYO001")

    def complete(self, **stored: Any) -> dict[str, Any]:
        """The file's values, with ours where it has None. Asks at once for all that neither has."""
        values = {name: getattr(self, name) if value is None else value for name, value in stored.items()}
        missing = [name for name, value in values.items() if value is None]
        if missing:
            raise ask_for(*missing)
        return values


def ask_for(*names: str, hint: str = "") -> MissingParametersError:
    wanted = "; ".join(f"{name} ({ScanParameters.model_fields[name].description})" for name in names)
    example = names[0]
    how = f"a keyword ({example}=), an option (--{example.replace('_', '-')}) or a line of a scan description"
    message = f"Please give {wanted}. {hint + ' ' if hint else ''}A parameter can be {how}."
    return MissingParametersError(message, names)

"""Plain arrays in a lab's own layout, described by the user."""

import math
import re
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from beamzoo.acquisition import Acquisition
from beamzoo.channel_data import ChannelData, check_not_transposed
from beamzoo.errors import InputError, unknown_name
from beamzoo.readers.geometry import make_probe
from beamzoo.readers.overrides import one_each, override
from beamzoo.readers.parameters import FORMAT_KEYS, ScanParameters, ask_for
from beamzoo.readers.stored import Records, Stored
from beamzoo.readers.tree import Node
from beamzoo.transmit import Transmit

KEYS = {"variable", "axes"}
TEXTUAL = {"axes", "probe", "clock"}
NUMERIC = set(ScanParameters.model_fields) - TEXTUAL - FORMAT_KEYS
MIN_SCAN_VALUES = 256


def look_up(root: Node, key: str, value: Any) -> Any:
    """A parameter may name a variable of the file that holds it, with a unit if not SI: "setup/fs MHz"."""
    if key not in NUMERIC or not isinstance(value, str):
        return value
    if value[:1].isalpha() or value.startswith("/"):
        if value in root:
            return _variable_value(root, value)
        path, _, unit = value.rpartition(" ")
        if path and path in root:
            numbers = [f"{number!r} {unit}" for number in root.array(path).ravel().tolist()]
            return numbers[0] if len(numbers) == 1 else numbers
    return value


def _variable_value(root: Node, path: str) -> Any:
    values = root.array(path)
    return values.item() if values.size == 1 else values


def stated_parameters(root: Node, settled: set[str]) -> dict[str, Any]:
    """The file's top-level variables that bear the very name of a parameter not yet `settled`."""
    values: dict[str, Any] = {}
    for name in root.names:
        if (key := name.lower()) in settled:
            continue
        if key in TEXTUAL and (text := root.text(name)):
            values[key] = text
        elif key in NUMERIC and name in root and isinstance(root[name].value, Stored):
            values[key] = _variable_value(root, name)
    angles = np.ravel(values.get("angles", 0))
    if angles.any() and (np.abs(angles).max() > math.pi / 2 or not (2 * angles % 1).any()):
        raise ask_for("angles", hint="The file's angles look like degrees; `angles: angles deg` says so.")
    return values


def read(root: Node, given: ScanParameters) -> ChannelData:
    variable = given.variable or _only_large_array(root)
    stored = _gather(root, variable.strip("/").split("/")) if variable else None
    _require_parameters(root, given, stored)
    assert stored is not None
    axes = given.axes or []
    records = Records(stored, axes)
    if given.demodulation_frequency is None and np.iscomplexobj(records.read(0, 0)):
        raise ask_for("demodulation_frequency", hint="It is 0 for an analytic signal, and usually fc for IQ.")
    if not (given.probe or given.delays):
        check_not_transposed(records.channels, records.samples, "check `axes`", "give `probe`")
    probe = given.probe or make_probe(
        len(given.delays[0]) if given.delays else records.channels, given.pitch or 0
    )
    if given.receive and not (given.probe or given.delays):
        raise ask_for(
            "probe", hint="With `receive`, the number of channels need not be that of the elements."
        )
    if probe.elements < records.channels or (probe.elements > records.channels and not given.receive):
        raise InputError(
            f"The probe has {probe.elements} elements, but with axes {', '.join(axes)} the array of shape "
            f"{stored.shape} has {records.channels}. If only some elements listened, give `receive`."
        )
    # Unsteered waves stand in until the given geometry replaces them, on the clock of the given t0.
    transmits = (
        Transmit(receive=np.arange(records.channels) if given.receive else None),
    ) * records.transmits
    t0 = one_each(given.t0, records.transmits, "t0")
    acquisition = Acquisition(probe, transmits, t0=t0, **given.model_dump(include={"fs", "fc", "c"}))
    scan = override(records.scan(acquisition, f"array {variable}"), given)
    if given.delayed is None and any(transmit.kind == "focused" for transmit in scan.acquisition.transmits):
        raise ask_for("delayed", hint="Focused scans are stored both ways.")
    return scan


def _require_parameters(root: Node, given: ScanParameters, stored: Stored | None) -> None:
    missing = [name for name in ("axes", "fs", "fc", "c", "t0") if getattr(given, name) is None]
    hints = [f"The array has shape {stored.shape}."] if stored and "axes" in missing else []
    if stored is None:
        missing.insert(0, "variable")
        arrays = [f"{node.path} {node.value.shape}" for node in _large_arrays(root)]
        hints.append(f"The file's arrays are {', '.join(arrays[:8])}{', ...' * (len(arrays) > 8)}.")
    if not (given.probe or given.pitch):
        missing.append("pitch")
    if not (given.angles or given.delays or given.origins):
        missing.append("angles")
    if given.origins and not (given.aperture or given.delays):
        missing.append("aperture")
    if not (given.focus or given.delays):
        # Angles alone mean plane waves, unless something speaks against it.
        clues = [name for name in root.names if re.search("focus|focal|delay", name, re.IGNORECASE)]
        if (clues := [name for name in clues if name != "pulse_delay"]) or given.delayed or given.origins:
            missing.append("focus")
            hints += [f"The file has {', '.join(clues)}, so these may not be plane waves."] if clues else []
    if missing:
        raise ask_for(*missing, hint=" ".join(hints))


def _large_arrays(root: Node) -> list[Node]:
    shapes = [(node, node.value.shape) for node in root.walk() if isinstance(node.value, Stored)]
    return [
        node
        for node, shape in shapes
        if math.prod(shape) >= MIN_SCAN_VALUES and max(shape) < math.prod(shape) and node.path not in NUMERIC
    ]


def _only_large_array(root: Node) -> str | None:
    arrays = _large_arrays(root)
    if not arrays:
        raise InputError(
            f"No variable could be channel data; the file has {', '.join(root.names) or 'none'}."
        )
    return arrays[0].path if len(arrays) == 1 else None


def _gather(node: Node, parts: list[str]) -> Stored:
    """The array at a path. Each part with a * adds a leading axis over its matches, in numerical order."""
    if not parts:
        return node.stored()
    names = [name for name in node.names if fnmatchcase(name, parts[0])]
    if not names:
        raise unknown_name("variable", parts[0], node.names[:50])
    names.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(12), name))
    arrays = [_gather(node[name], parts[1:]) for name in names]
    return Stored.stack(arrays) if "*" in parts[0] else arrays[0]

"""MAT files of the MUST toolbox: plain arrays whose `param` struct gives most of the parameters."""

import math
import re
from typing import Any

import numpy as np

from beamzoo.readers.geometry import make_probe
from beamzoo.readers.tree import Node


def stated_parameters(root: Node) -> dict[str, Any]:
    """What a MUST file says of its scan; nothing for any other file."""
    pairs = [
        (name, f"param{match[2]}")
        for name in root.names
        if (match := re.fullmatch(r"(RF|IQ)(\d*)", name)) and f"param{match[2]}/fs" in root
    ]
    if len(pairs) != 1:
        return {}
    variable, param = pairs[0][0], root[pairs[0][1]]
    # MUST itself takes a missing c as 1540 m/s and a missing t0 as zero.
    values: dict[str, Any] = {"variable": variable, "c": 1540.0, "t0": 0.0, "delayed": False}
    values |= {name: param.number(name) for name in ("fs", "fc", "c") if name in param}
    if "t0" in param:
        values["t0"] = param.array("t0")
    if "bandwidth" in param:
        values["bandwidth"] = param.number("bandwidth") / 100
    if variable.startswith("IQ"):
        values["demodulation_frequency"] = values.get("fc")
    if "TXdelay" in param:
        values["delays"] = np.atleast_2d(param.array("TXdelay"))
    elif "TXangle" in param:
        values |= {"angles": param.array("TXangle"), "focus": math.inf}
    several = len(values.get("delays", values.get("angles", []))) > 1
    shape = root[variable].stored().shape
    values["axes"] = ["sample", "element", *(["transmit"] if several else []), "frame"]
    if "pitch" in param and len(shape) > 1:
        names = {"width": "width", "height": "height", "radius": "radius", "elevation_focus": "focus"}
        facts = {ours: param.optional(theirs) for ours, theirs in names.items()}
        finite = {name: value for name, value in facts.items() if value != math.inf}
        values["probe"] = make_probe(shape[1], param.number("pitch"), None, **finite)
    return {name: value for name, value in values.items() if value is not None}

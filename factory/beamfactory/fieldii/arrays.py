"""Making, inspecting and freeing apertures."""

from dataclasses import replace
from typing import Any

import numpy as np

from beamfactory.fieldii.controls import checked_count, xdc_focus
from beamfactory.fieldii.state import program
from beamfactory.fieldii.transducer import Timeline, Transducer
from beamfactory.simulation.aperture import MAX_PATCHES, Aperture
from beamzoo import quantities
from beamzoo.arrays import Array
from beamzoo.errors import InputError, unknown_name
from beamzoo.probes import MAX_ELEMENTS


def xdc_linear_array(
    no_elements: int, width: float, height: float, kerf: float, no_sub_x: int, no_sub_y: int, focus: Any
) -> int:
    return xdc_convex_focused_array(no_elements, width, height, kerf, None, None, no_sub_x, no_sub_y, focus)


def xdc_focused_array(
    no_elements: int,
    width: float,
    height: float,
    kerf: float,
    Rfocus: float,
    no_sub_x: int,
    no_sub_y: int,
    focus: Any,
) -> int:
    return xdc_convex_focused_array(no_elements, width, height, kerf, None, Rfocus, no_sub_x, no_sub_y, focus)


def xdc_convex_array(
    no_elements: int,
    width: float,
    height: float,
    kerf: float,
    Rconvex: float,
    no_sub_x: int,
    no_sub_y: int,
    focus: Any,
) -> int:
    return xdc_convex_focused_array(
        no_elements, width, height, kerf, Rconvex, None, no_sub_x, no_sub_y, focus
    )


def xdc_convex_focused_array(
    no_elements: int,
    width: float,
    height: float,
    kerf: float,
    Rconvex: float | None,
    Rfocus: float | None,
    no_sub_x: int,
    no_sub_y: int,
    focus: Any,
) -> int:
    """Elements `width + kerf` apart along an arc of radius `Rconvex`, under a lens of radius `Rfocus`."""
    count, width = checked_count(no_elements, "no_elements", MAX_ELEMENTS), quantities.length(width, "width")
    gap = quantities.Quantity(quantities.length.units, 0, 0.02)(kerf, "kerf")
    radius = None if Rconvex is None else quantities.length(Rconvex, "Rconvex")
    if radius is not None and count * (width + gap) > np.pi * radius:
        raise InputError(f"With Rconvex = {radius:g} m the array spans more than a half circle.")
    face = Aperture(
        along=(np.arange(count) - (count - 1) / 2) * (width + gap),
        width=width,
        height=quantities.length(height, "height"),
        lens_focus=None if Rfocus is None else quantities.length(Rfocus, "Rfocus"),
        radius=radius,
        patches=(
            checked_count(no_sub_x, "no_sub_x", MAX_PATCHES),
            checked_count(no_sub_y, "no_sub_y", MAX_PATCHES),
        ),
    )
    x, z = face.to_cartesian(face.along, 0.0)
    # Field II puts a lens's rim on the face, so the elements' middles lie on a smaller arc behind it.
    shape = replace(face, recess=face.rim)
    if radius is not None:
        shape = replace(shape, radius=radius - face.rim, along=face.along * (1 - face.rim / radius))
    ones = Timeline(np.zeros(1), np.ones((1, count)))
    handle = program().add(Transducer(shape, np.stack([x, 0 * x, z], axis=1), ones, ones))
    xdc_focus(handle, 0, focus)
    return handle


def xdc_free(Th: int) -> None:
    program().find(Th)
    del program().transducers[Th]


def xdc_get(Th: int, info_type: str = "rect") -> Array:
    """'rect' gives [26, patch]; 'focus' and 'apo' give [1 + element, zone], times in the first row."""
    transducer = program().find(Th)
    timelines = {"focus": transducer.delays, "apo": transducer.apodization}
    if info_type in timelines:
        return np.vstack([timelines[info_type].times, timelines[info_type].values.T])
    if info_type != "rect":
        raise unknown_name("or unsupported info_type", info_type, ["rect", *timelines])
    shape, (patches, size) = transducer.shape, transducer.mesh
    x, y, z, normal_y, normal_z = patches.astype(float)
    width, height = size[:2].astype(float)
    tilt = shape.along[:, None] / (shape.radius or np.inf)
    origin_x, origin_z = shape.to_cartesian(shape.along[:, None], 0.0)

    def place(across: float, up: float) -> list[Array]:
        u, w = x + across * width, z - up * height * normal_y
        cosine, sine = np.cos(tilt), np.sin(tilt)
        return [
            origin_x + u * cosine + w * sine,
            y + up * height * normal_z,
            origin_z - shape.recess + w * cosine - u * sine,
        ]

    corners = [
        row for corner in ((-0.5, -0.5), (-0.5, 0.5), (0.5, 0.5), (0.5, -0.5)) for row in place(*corner)
    ]
    numbers = [np.arange(len(tilt))[:, None], np.arange(len(x))]
    rows = [*numbers, width, height, 1, np.tan(tilt), normal_y / normal_z, *place(0, 0), *corners, 0]
    return np.array(np.broadcast_arrays(*rows, *transducer.centres.T[..., None]), float).reshape(26, -1)

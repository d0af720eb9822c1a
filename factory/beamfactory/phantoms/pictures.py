"""Phantoms drawn from greyscale pictures."""

import os
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from beamfactory.phantoms.phantom import Phantom, amplitude_of
from beamzoo import quantities
from beamzoo.arrays import Array
from beamzoo.errors import InputError
from beamzoo.metrics import Box


def picture(source: Any, region: Box, dynamic_range: float = 60.0) -> Phantom:
    """A picture stretched over `region`, read as a B-mode image: white is 0 dB and black `-dynamic_range`.

    `source` is an image file, or an array [row, column] of uint8, of uint16, or of numbers from 0 to 1.
    """
    grey = _grey_levels(_read(source) if isinstance(source, str | os.PathLike) else np.asarray(source))
    levels = amplitude_of((grey - 1) * abs(quantities.decibels(dynamic_range, "dynamic_range")))
    rows, columns = levels.shape

    def echogenicity(x: Array, z: Array) -> Array:
        across, down = (
            (x - region.x_min) / (region.x_max - region.x_min),
            (z - region.z_min) / (region.z_max - region.z_min),
        )
        row = np.clip(down * rows, 0, rows - 1).astype(int)
        column = np.clip(across * columns, 0, columns - 1).astype(int)
        return np.where(
            (np.minimum(across, down) >= 0) & (np.maximum(across, down) <= 1), levels[row, column], 0
        )

    return Phantom(echogenicity)


def _read(path: str | os.PathLike[str]) -> Array:
    try:
        with Image.open(path) as opened:
            image = ImageOps.exif_transpose(opened)
            if image.mode.startswith(("I", "F")):
                return np.asarray(image, float if image.mode == "F" else np.uint16)
            black = Image.new("RGBA", image.size, "black")
            return np.asarray(Image.alpha_composite(black, image.convert("RGBA")).convert("L"))
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"Cannot read {path} as a picture: {error}") from None


def _grey_levels(pixels: Array) -> Array:
    if pixels.ndim != 2 or pixels.size == 0 or pixels.dtype.kind not in "fiub":
        raise InputError(f"A picture must be grey levels [row, column], not {pixels.dtype} {pixels.shape}.")
    grey = pixels / (np.iinfo(pixels.dtype).max if pixels.dtype in (np.uint8, np.uint16) else 1.0)
    if not ((grey >= 0) & (grey <= 1)).all():
        raise InputError("A picture's grey levels must be uint8, uint16, or numbers from 0 to 1.")
    return np.asarray(grey)

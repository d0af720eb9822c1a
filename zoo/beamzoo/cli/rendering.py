"""What `image` and `compare` do once their options are parsed."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import click
import numpy as np

from beamzoo import figures, quantities
from beamzoo.arrays import Array
from beamzoo.beamformer import Beamformer
from beamzoo.channel_data import ChannelData
from beamzoo.classical.base import ClassicalBeamformer
from beamzoo.cli.measurements import Measurements, print_tables, save_tables
from beamzoo.devices import AUTO
from beamzoo.errors import InputError, unknown_name
from beamzoo.focusing.grids import MAX_AXIS, default_grid
from beamzoo.image import ARRAY_SUFFIXES, Image
from beamzoo.models.loading import load

TABLE_SUFFIX = ".csv"


def check_outputs(outputs: Sequence[Path], scan: ChannelData, panels: int, has_metrics: bool) -> None:
    """Refuse now what would otherwise fail after the imaging."""
    if not outputs and not has_metrics:
        raise click.UsageError("Give a file to write (-o), or regions to measure (--lesion, --point).")
    pictures = figures.SUFFIXES if scan.frames == 1 else figures.ANIMATED_SUFFIXES
    for output in outputs:
        check_is_not_the_scan(output, scan)
        suffix = output.suffix.lower()
        allowed = [*pictures, *(ARRAY_SUFFIXES if panels == 1 else ()), TABLE_SUFFIX]
        if suffix not in allowed:
            raise unknown_name(f"file type{' for several frames' * (scan.frames > 1)}", suffix, allowed)
        if suffix == TABLE_SUFFIX and not has_metrics:
            raise InputError(f"{output} would be empty: give --lesion and --background, or --point.")


def check_is_not_the_scan(output: Path, scan: ChannelData) -> None:
    if output.expanduser().exists() and output.expanduser().samefile(scan.source):
        raise InputError(f"{output} is the scan itself; write to another file.")


def load_with_options(text: str, force: bool, device: str = AUTO) -> tuple[Beamformer, str]:
    """From "NAME key=value ...": the beamformer, and its options as typed."""
    name, *settings = re.split(r"[\s:,]+(?=[\w-]+=)", text.strip())
    options: dict[str, Any] = {"device": device}
    for setting in settings:
        key, _, value = setting.partition("=")
        options[key.replace("-", "_")] = value.split(",") if "," in value else value
    if options.keys() & {"name", "check"}:
        raise InputError(f"-m {text}: name and check are not options; --force turns the check off.")
    return load(name, check=not force, **options), " ".join(settings)


def make_images(
    scan: ChannelData, loaded: Sequence[tuple[Beamformer, str]], x_text: str | None, z_text: str | None
) -> list[Image]:
    """One image for each result of `load_with_options`, all on the same grid."""
    default_x, default_z = default_grid(scan)
    x, z = _axis(x_text, default_x, "-x"), _axis(z_text, default_z, "-z")
    images: dict[int, Image] = {}
    # Networks go first: they may refuse the scan.
    for index in sorted(range(len(loaded)), key=lambda i: isinstance(loaded[i][0], ClassicalBeamformer)):
        beamformer, options = loaded[index]
        image = beamformer(scan, x, z)
        images[index] = replace(image, beamformer=f"{image.beamformer} {options}".strip())
        if not image.validated:
            click.echo(f"Warning: {image.beamformer} is not validated on this scan.", err=True)
    # With no -z, each network keeps to its own valid depths.
    depths = reduce(np.intersect1d, (image.z for image in images.values()))
    if not depths.size:
        raise InputError("The models have no valid depths in common.")
    return [_at_depths(images[index], depths) for index in range(len(loaded))]


def _at_depths(image: Image, depths: Array) -> Image:
    kept = np.isin(image.z, depths)
    if kept.all():
        return image
    return replace(image, envelope=image.envelope[..., kept, :], z=image.z[kept], iq=None)


def _axis(text: str | None, default: Array, option: str) -> Array | None:
    if text is None:
        return None
    parts = re.split("[:,]" if ":" not in text else ":", text.replace("mm", ""))
    if len(parts) not in (2, 3):
        raise InputError(f"{option} {text}: write START:STOP or START:STOP:STEP, in millimetres.")
    start, stop, *given_step = (quantities.position(f"{part} mm", option) for part in parts)
    step = given_step[0] if given_step else float(default[1] - default[0])
    if not 0 < step <= stop - start:
        raise InputError(
            f"{option} {text}: STOP must be at least one positive STEP beyond START, in millimetres."
        )
    steps = (stop - start) / step + 1e-6
    if steps >= MAX_AXIS:
        raise InputError(f"{option} {text} has {steps + 1:,.0f} points; the limit is {MAX_AXIS:,}.")
    return start + step * np.arange(int(steps) + 1)


def report(
    images: Sequence[Image], outputs: Sequence[Path], measurements: Measurements, dynamic_range: float
) -> None:
    tables = measurements.tables(images)
    print_tables(tables)
    for output in outputs:
        if output.suffix.lower() == TABLE_SUFFIX:
            save_tables(tables, output)
        elif output.suffix.lower() in ARRAY_SUFFIXES:
            images[0].save(output)
        else:
            layout = {"captions": measurements.captions(images), "regions": measurements.regions}
            figures.save_panels(images, output, dynamic_range=dynamic_range, **layout)
        click.echo(f"Wrote {output}", err=True)

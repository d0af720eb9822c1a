"""B-mode panels side by side. Matplotlib is imported on first use, and pyplot never."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from beamzoo.arrays import Array
from beamzoo.atomic import replacing
from beamzoo.errors import InputError, unknown_name

if TYPE_CHECKING:
    import PIL.Image
    from matplotlib.axes import Axes
    from matplotlib.colorizer import ColorizingArtist
    from matplotlib.figure import Figure

    from beamzoo.image import Image
    from beamzoo.metrics import Region

ANIMATED_SUFFIXES = (".png", ".gif")
SUFFIXES = (*ANIMATED_SUFFIXES, ".jpg", ".jpeg", ".tif", ".tiff", ".pdf", ".svg")
UNVALIDATED = "UNVALIDATED: outside the model's range"
DOTS_PER_INCH = 120
FRAME_MILLISECONDS = 100

# The layout is worked out in inches here, because Matplotlib's layout engines draw everything twice.
_LEFT, _RIGHT, _TOP, _BOTTOM, _GAP, _LINE = 0.7, 0.95, 0.4, 0.55, 0.55, 0.17
_NARROWEST_PANEL = 2.2


def bmode_figure(
    images: Sequence[Image],
    titles: Sequence[str] | None = None,
    *,
    captions: Sequence[str] | None = None,
    regions: Sequence[Region] = (),
    dynamic_range: float = 60.0,
    columns: int = 4,
    size: float = 4.5,
) -> Figure:
    """One panel for each image (its first frame), in dB below that image's own peak.

    Titles default to the beamformers' names. `captions` go under the panels, `regions` are outlined on all
    of them, and `size` is the longer side of a panel in inches.
    """
    from matplotlib.figure import Figure

    titles = titles or [image.beamformer for image in images]
    captions = captions or [""] * len(images)
    columns = min(columns, len(images))
    rows = -(-len(images) // columns)
    width, height = _panel_inches(images, size)
    below = _BOTTOM + _LINE * max(len(caption.splitlines()) for caption in captions)
    cell = _TOP + height + below
    figure = Figure((_LEFT + columns * (width + _GAP) - _GAP + _RIGHT, rows * cell), DOTS_PER_INCH)

    def add_axes(left: float, row: int, inches_wide: float) -> Axes:
        box = np.array([left, (rows - 1 - row) * cell + below, inches_wide, height])
        return figure.add_axes(tuple(box / np.tile(figure.get_size_inches(), 2)))

    for index, (image, title, caption) in enumerate(zip(images, titles, captions, strict=True)):
        row, column = divmod(index, columns)
        axes = add_axes(_LEFT + column * (width + _GAP), row, width)
        picture = _draw_bmode(axes, image, dynamic_range)
        _outline(axes, image, regions)
        axes.set_title(title, fontsize=11, parse_math=False, y=1)
        axes.set_xlabel(f"x (mm)\n{caption}".strip(), fontsize=9, parse_math=False)
        axes.set_ylabel("" if column else "z (mm)", fontsize=9)
    scale = add_axes(figure.get_figwidth() - _RIGHT + 0.15, 0, 0.14)
    figure.colorbar(picture, cax=scale).set_label("dB", fontsize=9)
    scale.tick_params(labelsize=9)
    return figure


def figure_bytes(figure: Figure, suffix: str = ".png") -> bytes:
    """Any figure as the contents of a file."""
    buffer = io.BytesIO()
    if suffix == ".gif":
        _grey_pixels(_render(figure)).save(buffer, "gif")
    else:
        figure.savefig(buffer, format=suffix.removeprefix("."))
    return buffer.getvalue()


def save_panels(
    images: Sequence[Image], path: str | os.PathLike[str], *, dynamic_range: float = 60.0, **layout: Any
) -> None:
    """Write `bmode_figure(images, **layout)`. Several frames make an animated PNG or GIF."""
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise unknown_name("picture file type", suffix, SUFFIXES)
    frames = min(image.frames for image in images)
    if frames > 1 and suffix not in ANIMATED_SUFFIXES:
        raise InputError(
            f"A {suffix} file cannot hold {frames} frames. Save .gif or .png, or choose a frame."
        )
    figure = bmode_figure(images, dynamic_range=dynamic_range, **layout)
    with replacing(path) as draft:
        if frames == 1:
            draft.write_bytes(figure_bytes(figure, suffix))
        else:
            first, *rest = _animate(figure, images, frames, dynamic_range)
            first.save(draft, save_all=True, append_images=rest, duration=FRAME_MILLISECONDS, loop=0)


def _edges_mm(centres: Array) -> Array:
    padded = np.pad(1e3 * np.asarray(centres, float), 1, mode="reflect", reflect_type="odd")
    edges: Array = (padded[1:] + padded[:-1]) / 2
    return edges if len(centres) > 1 else edges + np.array([-0.5, 0.5])


def _panel_inches(images: Sequence[Image], size: float) -> tuple[float, float]:
    aspect = max(float(np.ptp(_edges_mm(image.z)) / np.ptp(_edges_mm(image.x))) for image in images)
    return max(size / max(aspect, 1), _NARROWEST_PANEL), max(size * min(aspect, 1), 1.0)


def _draw_bmode(axes: Axes, image: Image, dynamic_range: float) -> ColorizingArtist:
    decibels = image.frame(0).decibels(dynamic_range, float(image.envelope.max()))
    x, z = _edges_mm(image.x), _edges_mm(image.z)
    greys: dict[str, Any] = {"cmap": "gray", "vmin": -dynamic_range, "vmax": 0}
    picture: ColorizingArtist
    if all(np.allclose(np.diff(edges), edges[1] - edges[0], rtol=1e-2) for edges in (x, z)):
        picture = axes.imshow(
            decibels, extent=(x[0], x[-1], z[-1], z[0]), interpolation_stage="data", **greys
        )
    else:
        picture = axes.pcolormesh(x, z, decibels, rasterized=True, **greys)
    axes.set(xlim=(x.min(), x.max()), ylim=(z.max(), z.min()), aspect="equal")
    axes.tick_params(labelsize=9)
    if not image.validated:
        banner = {"facecolor": "darkred", "edgecolor": "none", "pad": 2}
        axes.text(
            0.5,
            0.98,
            UNVALIDATED,
            transform=axes.transAxes,
            ha="center",
            va="top",
            c="w",
            size=8,
            bbox=banner,
        )
    return picture


def _outline(axes: Axes, image: Image, regions: Sequence[Region]) -> None:
    for index, region in enumerate(regions):
        mask = region.mask(image.x, image.z)
        if mask.any() and min(mask.shape) > 1:
            axes.contour(1e3 * image.x, 1e3 * image.z, mask, [0.5], colors=f"C{index + 8}", linewidths=0.8)


def _render(figure: Figure) -> Any:
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    return canvas


def _grey_pixels(canvas: Any) -> PIL.Image.Image:
    import PIL.Image

    return PIL.Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("L")


def _animate(
    figure: Figure, images: Sequence[Image], frames: int, dynamic_range: float
) -> Iterator[PIL.Image.Image]:
    """Redraw only the pictures and what lies on them. All frames of an image share one reference level."""
    canvas = _render(figure)
    peaks = [float(image.envelope.max()) for image in images]
    for index in range(frames):
        for axes, image, peak in zip(figure.axes, images, peaks, strict=False):
            layers: list[Any] = [*axes.images, *axes.collections, *axes.texts]
            layers[0].set_array(image.frame(index).decibels(dynamic_range, peak))
            for artist in layers:
                axes.draw_artist(artist)
        yield _grey_pixels(canvas)

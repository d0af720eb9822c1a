"""The table of metrics that `image` and `compare` print."""

import csv
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from beamzoo.atomic import replacing
from beamzoo.cli.tables import print_rows
from beamzoo.errors import InputError, unknown_name
from beamzoo.image import Image
from beamzoo.metrics import CNR_DEFINITIONS, contrast, parse_region, point_spread

POINT_SEARCH_RADIUS_MM = 1.5

Row = dict[str, str]


class Measurements:
    """Lesions, each against a background, and point targets, from regions typed in millimetres."""

    def __init__(self, lesions: Sequence[str], backgrounds: Sequence[str], points: Sequence[str], cnr: str):
        if len(backgrounds) not in (len(lesions), min(len(lesions), 1)):
            raise InputError("Give one --background for each --lesion, or one for all of them.")
        if cnr not in CNR_DEFINITIONS:
            raise unknown_name("CNR definition", cnr, CNR_DEFINITIONS)
        self._cnr = cnr
        self._pairs = [
            (parse_region(lesion), parse_region(backgrounds[index % len(backgrounds)]))
            for index, lesion in enumerate(lesions)
        ]
        self._points = [
            parse_region(text if re.match(r"\s*[a-zA-Z]", text) else f"disc {text}, {POINT_SEARCH_RADIUS_MM}")
            for text in points
        ]
        self.regions = [region for pair in self._pairs for region in pair]

    def tables(self, images: Sequence[Image]) -> list[list[Row]]:
        """One for the lesions and one for the points, where there are any, from each image's first frame."""
        lesions = [
            _row(image, {"lesion (mm)": lesion, "background (mm)": background})
            | _figures(contrast(image.frame(0), lesion, background, self._cnr).labelled())
            for lesion, background in self._pairs
            for image in images
        ]
        points = [
            _row(image, {"point in (mm)": region}) | _figures(point_spread(image.frame(0), region).labelled())
            for region in self._points
            for image in images
        ]
        return [table for table in (lesions, points) if table]

    def captions(self, images: Sequence[Image]) -> list[str]:
        """The first lesion's figures, to go under each panel."""
        if not self._pairs:
            return [""] * len(images)
        figures = (contrast(image.frame(0), *self._pairs[0], self._cnr).labelled() for image in images)
        return ["\n".join(f"{label}: {text}" for label, text in _figures(each).items()) for each in figures]


def _row(image: Image, regions: Mapping[str, object]) -> Row:
    name = image.beamformer + ("" if image.validated else " (unvalidated)")
    frame = {"frame": "first"} if image.frames > 1 else {}
    return {"beamformer": name} | frame | {heading: str(region) for heading, region in regions.items()}


def _figures(values: Mapping[str, float]) -> Row:
    return {label: f"{value:.2f}" for label, value in values.items()}


def print_tables(tables: Sequence[Sequence[Row]]) -> None:
    for index, table in enumerate(tables):
        click.echo(nl=index > 0)
        print_rows(table)


def save_tables(tables: Sequence[Sequence[Row]], path: Path) -> None:
    headings = dict.fromkeys(heading for table in tables for heading in table[0])
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, headings)
        writer.writeheader()
        writer.writerows(row for table in tables for row in table)

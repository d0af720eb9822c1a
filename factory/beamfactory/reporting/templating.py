"""The templates of pages and cards. Whatever a user typed stays text in them."""

import base64
import math
import re

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape


def _markdown_text(text: object) -> str:
    return re.sub(r"([\\`*_\[\]<>|#!&~$])", r"\\\1", " ".join(str(text).split()))


def number(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return "n/a" if math.isnan(value) else f"{value:.2f}" if abs(value) >= 0.1 else f"{value:.3g}"


TEMPLATES = Environment(
    loader=PackageLoader("beamfactory.reporting"),
    autoescape=select_autoescape(),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters |= {
    "text": _markdown_text,
    "number": number,
    "base64": lambda png: base64.b64encode(png).decode(),
}

"""Field II's functions, with its argument order, time origin and scaling. See docs/fieldii.md."""

from typing import NoReturn

from beamfactory.fieldii.arrays import (
    xdc_convex_array,
    xdc_convex_focused_array,
    xdc_focused_array,
    xdc_free,
    xdc_get,
    xdc_linear_array,
)
from beamfactory.fieldii.calculations import (
    calc_h,
    calc_hhp,
    calc_hp,
    calc_scat,
    calc_scat_all,
    calc_scat_multi,
)
from beamfactory.fieldii.controls import (
    xdc_apodization,
    xdc_baffle,
    xdc_center_focus,
    xdc_dynamic_focus,
    xdc_excitation,
    xdc_focus,
    xdc_focus_times,
    xdc_impulse,
    xdc_times_focus,
)
from beamfactory.fieldii.state import field_end, field_init, set_field, set_sampling
from beamzoo.errors import InputError

__all__ = [
    "calc_h",
    "calc_hhp",
    "calc_hp",
    "calc_scat",
    "calc_scat_all",
    "calc_scat_multi",
    "field_end",
    "field_init",
    "set_field",
    "set_sampling",
    "xdc_apodization",
    "xdc_baffle",
    "xdc_center_focus",
    "xdc_convex_array",
    "xdc_convex_focused_array",
    "xdc_dynamic_focus",
    "xdc_excitation",
    "xdc_focus",
    "xdc_focus_times",
    "xdc_focused_array",
    "xdc_free",
    "xdc_get",
    "xdc_impulse",
    "xdc_linear_array",
    "xdc_times_focus",
]


class UnsupportedError(InputError, AttributeError):
    """A function that Field II has and this module lacks."""


def __getattr__(name: str) -> NoReturn:
    if name.startswith(("xdc_", "calc_", "ele_", "field_")):
        raise UnsupportedError(f"{name} is not supported. These are: {', '.join(__all__)}.")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

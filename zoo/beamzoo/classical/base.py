"""What the classical beamformers share: options, and the choice between lines and pixels."""

from abc import abstractmethod
from typing import Any, ClassVar, Generic, Self, TypeVar

from pydantic import model_validator

from beamzoo.arrays import Array
from beamzoo.beamformer import Beamformer
from beamzoo.channel_data import ChannelData
from beamzoo.errors import InputError
from beamzoo.focusing import Aperture, Echoes, Lines, Points, is_finely_swept
from beamzoo.quantities import Bandwidth, Frequency

RANGE_STEP = 1 / 8  # wavelengths


class Options(Aperture):
    """The aperture, and a band limit given in Hz (`band`) or as a fraction of fc (`bandwidth`)."""

    band: tuple[Frequency, Frequency] | None = None
    bandwidth: Bandwidth | None = None

    @model_validator(mode="after")
    def _check_choices(self) -> Self:
        if self.channels is not None and self.f_number != Aperture.model_fields["f_number"].default:
            raise InputError("Give f_number or channels, not both.")
        if self.band is not None and self.bandwidth is not None:
            raise InputError("Give band or bandwidth, not both.")
        if self.band is not None and self.band[0] >= self.band[1]:
            raise InputError("band must give its lower edge first.")
        return self

    def pass_band(self, fc: float) -> tuple[float, float] | None:
        if self.bandwidth is None:
            return self.band
        return fc * (1 - self.bandwidth / 2), fc * (1 + self.bandwidth / 2)


OwnOptions = TypeVar("OwnOptions", bound=Options)


class ClassicalBeamformer(Beamformer, Generic[OwnOptions]):
    """Works point by point: on the pixels themselves, or on a line scan's lines before scan conversion."""

    options_type: type[OwnOptions]
    carrier_cycles: ClassVar[int] = 2  # Periods of the output's carrier per wavelength of range.
    follows_lines: ClassVar[bool] = True

    def __init__(self, **options: Any) -> None:
        self.options = self.options_type.parse(options, self.name)

    def __repr__(self) -> str:
        options = ", ".join(f"{key}={value!r}" for key, value in self.options if value is not None)
        return f"{type(self).__name__}({options})"

    def image_frame(self, scan: ChannelData, frame: int, x: Array, z: Array) -> Array:
        acquisition = scan.acquisition
        echoes = Echoes(scan, frame, self.options.pass_band(acquisition.fc))
        if not (acquisition.delayed or (self.follows_lines and is_finely_swept(acquisition))):
            return self.beamform(echoes, Points.on_grid(acquisition, x, z, self.options)).T
        lines, ranges = Lines.of(acquisition).covering(x, z, RANGE_STEP * acquisition.wavelength)
        values = self.beamform(echoes, Points.on_lines(acquisition, lines, ranges, self.options))
        return lines.scan_convert(values, ranges, x, z, self.carrier_cycles)

    @abstractmethod
    def beamform(self, echoes: Echoes, points: Points) -> Array:
        """The complex signal at `points`: [run, row]."""

"""What the classical beamformers share: options, and the choice between lines and pixels."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Generic, Self, TypeVar

from pydantic import model_validator

from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array, Values
from beamzoo.devices import AUTO, choose_device
from beamzoo.echo_beamformer import EchoBeamformer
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


class ClassicalBeamformer(EchoBeamformer, Generic[OwnOptions]):
    """Works point by point: on the pixels themselves, or on a line scan's lines before scan conversion."""

    options_type: type[OwnOptions]
    carrier_cycles: ClassVar[int] = 2  # Periods of the output's carrier per wavelength of range.
    follows_lines: ClassVar[bool] = True

    def __init__(self, *, device: object = AUTO, **options: Any) -> None:
        self.options = self.options_type.parse(options, self.name)
        self.device = choose_device(device)

    def __repr__(self) -> str:
        options = ", ".join(f"{key}={value!r}" for key, value in self.options if value is not None)
        return f"{type(self).__name__}({options})"

    def images(
        self, acquisition: Acquisition, frames: Iterator[Echoes], x: Array, z: Array
    ) -> Iterator[Values]:
        image, band = self.imager(acquisition, x, z), self.options.pass_band(acquisition.fc)
        return (image(echoes.limited_to(band)) for echoes in frames)

    def imager(self, acquisition: Acquisition, x: Array, z: Array) -> Callable[[Echoes], Values]:
        """A function from a frame, in whatever band it comes, to its image [z, x]."""
        if not (acquisition.delayed or (self.follows_lines and is_finely_swept(acquisition))):
            pixels = Points.on_grid(acquisition, x, z, self.options)
            return lambda echoes: self.beamform(echoes, pixels).T
        lines, ranges = Lines.of(acquisition).covering(x, z, RANGE_STEP * acquisition.wavelength)
        points = Points.on_lines(acquisition, lines, ranges, self.options)
        convert = lines.scan_converter(ranges, x, z, self.device, self.carrier_cycles)
        return lambda echoes: convert(self.beamform(echoes, points))

    @abstractmethod
    def beamform(self, echoes: Echoes, points: Points) -> Values:
        """The complex signal at `points`, on the device of `echoes`: [run, row]."""

"""Beamformers that run on any device, and work out a scan's geometry once for all its frames."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array, Values, to_host
from beamzoo.beamformer import Beamformer, stack_frames
from beamzoo.channel_data import ChannelData
from beamzoo.devices import computing_on
from beamzoo.focusing import Echoes


class EchoBeamformer(Beamformer):
    """Given `Echoes` on a GPU, the functions of `beamzoo.focusing` leave their results there."""

    def image_frame(self, scan: ChannelData, frame: int, x: Array, z: Array) -> Array:
        image: Array = self.image_frames(scan, [frame], x, z)[0]
        return image

    def image_frames(self, scan: ChannelData, frames: Sequence[int], x: Array, z: Array) -> Array:
        echoes = (Echoes(scan, frame, device=self.device) for frame in frames)
        with computing_on(self.device):
            return stack_frames(map(to_host, self.images(scan.acquisition, echoes, x, z)), len(frames))

    @abstractmethod
    def images(
        self, acquisition: Acquisition, frames: Iterator[Echoes], x: Array, z: Array
    ) -> Iterator[Values]:
        """Each frame's complex signal or real envelope [z, x], on `self.device`."""

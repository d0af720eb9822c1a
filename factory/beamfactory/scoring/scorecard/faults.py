"""One cyst, scanned under each of the faults that real scans have."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from beamfactory.phantoms import Phantom, cysts
from beamfactory.scoring.exam import Measurement
from beamfactory.scoring.layout import cyst_regions
from beamfactory.scoring.scorecard.darkness import false_dark
from beamfactory.scoring.scorecard.twins import TwinExam, TwinScans, frames_of
from beamfactory.simulation import PhaseScreen, Scanner, Scatterers, add_reverberation, simulate_scan
from beamzoo.arrays import Array
from beamzoo.beamformer import Beamformer
from beamzoo.channel_data import ChannelData
from beamzoo.metrics import Box, cnr

FAULTS = {
    "no_fault": "no fault",
    "slow_sound": "sound speed 3% low",
    "fast_sound": "sound speed 3% high",
    "aberration": "aberration",
    "reverberation": "reverberation at 0 dB",
    "dead_elements": "10% dead elements",
    "clipping": "clipping",
    "8_bits": "8-bit data",
}
SCREEN_PERIODS, SCREEN_WAVELENGTHS = 0.15, 12
CLIPPING_RMS = 1.0
FULL_SCALE_RMS = 32.0


class FaultScans(TwinScans):
    """The frames are those of `FAULTS`."""

    kind = "faults"

    @property
    def phantoms(self) -> list[Phantom]:
        return [cysts([(0, self.depth, self.unit)])]

    @property
    def frames(self) -> int:
        return len(FAULTS)

    @property
    def view(self) -> Box:
        return self.box(2.4, 1.0)

    def record(self, scanner: Scanner, samples: int, seed: int) -> Iterator[Array]:
        rng, acquisition = np.random.default_rng(seed), scanner.acquisition
        tissue = self.scatterers(scanner, rng, *self.phantoms)

        def scan(stretch: float = 1.0, dead: tuple[int, ...] = (), **medium: object) -> ChannelData:
            faulty = replace(scanner, medium=scanner.medium.model_copy(update=medium), dead_elements=dead)
            moved = Scatterers(tissue.positions * (1, 1, stretch), tissue.amplitudes)
            return simulate_scan(faulty, moved, samples)

        clean = scan()
        yield clean.rf
        for ratio in (0.97, 1.03):
            # The tissue moves too, so that the cyst still shows at its depth.
            yield scan(ratio, c=ratio * acquisition.c).rf
        screen = PhaseScreen(
            rms=SCREEN_PERIODS / acquisition.fc,
            correlation_length=SCREEN_WAVELENGTHS * acquisition.wavelength,
            seed=seed,
        )
        yield scan(phase_screen=screen).rf
        wall = min(15e-3, self.depth / 2)
        yield add_reverberation(clean, scanner, 0.0, rng, (wall / 5, wall)).rf
        elements = acquisition.probe.elements
        yield scan(dead=tuple(rng.permutation(elements)[: round(elements / 10)].tolist())).rf
        rms = np.sqrt(np.square(clean.rf, dtype=float).mean())
        yield np.clip(clean.rf, -CLIPPING_RMS * rms, CLIPPING_RMS * rms)
        count = FULL_SCALE_RMS * rms / 128
        yield np.clip(np.rint(clean.rf / count), -128, 127) * count


class FaultExam(TwinExam):
    metrics = (*(f"cnr_{fault}" for fault in FAULTS), "false_dark_faults")

    @property
    def scene(self) -> FaultScans:
        return FaultScans(depth=self.depth, unit=self.unit)

    def measure(
        self, beamformer: Beamformer, scan: ChannelData, rng: np.random.Generator
    ) -> Iterator[Measurement]:
        inside, outside = cyst_regions(self.depth, self.unit)
        images = frames_of(beamformer, scan, self.scene.view)
        shares = [false_dark(image, outside.values(image).mean(), outside) for image in images[1:]]
        return self.named([*(cnr(image, inside, outside) for image in images), float(np.mean(shares))])

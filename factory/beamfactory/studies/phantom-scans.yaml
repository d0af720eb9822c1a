# No family, so no training: `beamfactory simulate` writes whole scans with their ground truth.
tag: phantom-scans
description: Three plane waves from an L7-4 on random phantoms, with aberration, clutter and noise.
licence: CC0-1.0
authors: [The beamzoo developers]

scanner:
  probe: L7-4
  wave: plane
  angles: [-8 deg, 0 deg, 8 deg]

scans:
  train: 16
  validation: 4

data:
  depths: [5 mm, 40 mm]
  clean: true  # also store each scan as it would be with attenuation alone
  phantoms:
    kinds: [tissue, cysts, lesions, gradient]
  conditions:  # each scan draws its own value from each range
    attenuation: [0.2, 0.5]
    sound_speed: [1510 m/s, 1570 m/s]
    aberration: [0 ns, 30 ns]
    aberration_length: [3 mm, 6 mm]
    dead_elements: [0, 2]
    signal_to_clutter: [5 dB, 30 dB]
    channel_snr: [15 dB, 40 dB]

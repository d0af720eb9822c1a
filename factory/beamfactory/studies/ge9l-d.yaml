# Summing the delayed channels of seven plane waves makes a synthetic transmit focus at every depth.
family: stft-dnn
tag: ge9l-d
description: For the GE 9L-D with seven plane waves from -12 to +12 degrees.
licence: MIT
authors: [The beamzoo developers]

scanner:
  probe: GE 9L-D
  wave: plane
  angles: [-12 deg, -8 deg, -4 deg, 0 deg, 4 deg, 8 deg, 12 deg]
  echo_bandwidth: 56 %
  attenuation: 0.5

data:
  dataset: 2
  channels: 97
  depths: [8 mm, 60 mm]
  off_centre: 0.5
  sector: 30 deg
  shard_rows: 10000

training:
  examples: 8e4
  validation_examples: 5000
  batch_size: 200
  learning_rate: 2e-3
  schedule: cosine
  max_epochs: 4

grid:
  on_axis: [1, 1.5]
  clutter: [[-15, 5], [-8, 8]]
  hidden_layers: [2, 3, 4]
  width: [130, 260]
  input_dropout: [0, 0.1]
  hidden_dropout: [0, 0.1, 0.2]

search:
  samples: 20

selection:
  depths: [20 mm, 45 mm]
  other_depths: [10 mm, 32 mm, 58 mm]
  cysts: 4
  cyst_diameter: 4 mm
  scatterers_per_cell: 12
  # Most of a plane wave's channel signal is clutter, so these are lower in effect than a focused scan's.
  channel_snr: [20, 10, 5]

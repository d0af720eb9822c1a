# The protocol of Luchies and Byram, "Training improvements for ultrasound beamforming with deep neural
# networks": their tables 1 and 2, and sections 2.3, 2.6 and 2.8.
family: stft-dnn
tag: luchies2019
description: The best of 100 random points of Luchies and Byram's search, for the L7-4 focused at 70 mm.
licence: MIT
authors: [The beamzoo developers]

scanner:
  probe: L7-4
  wave: focused
  focus: 70 mm
  active_elements: 65
  fc: 5.208 MHz
  fs: 20.832 MHz
  c: 1540

training:
  floor: 0  # as in the paper, the network's output alone
  examples: 1e5
  validation_examples: 1e4
  learning_rate: 1e-3
  patience: 20

grid:
  dataset: [1, 2, 3]
  batch_size: [50, 100, 500, 1000]
  hidden_layers: [1, 2, 3, 4, 5]
  width: [65, 130, 260, 520]
  input_noise: [false, true]
  input_dropout: [0, 0.1, 0.2]
  hidden_dropout: [0, 0.1, 0.2, 0.3, 0.4, 0.5]
  weight_decay: [0, 1e-5, 1e-4]

search:
  samples: 100

selection:
  depths: [70 mm]
  cysts: 5
  cyst_diameter: 5 mm
  channel_snr: [10, 5, 0, -5, -10]
  scatterers_per_cell: 25

scaling:
  sizes: [1e2, 1e3, 1e4, 1e5, 1e6]
  seeds: 5

# Luchies and Byram's curvilinear experiment, trained from scratch.
family: stft-dnn
tag: c5-2
description: For the C5-2 with 65 active elements and a transmit focus at 50 mm.
licence: MIT
authors: [The beamzoo developers]

scanner:
  probe: C5-2
  wave: focused
  focus: 50 mm
  active_elements: 65

data:
  dataset: 2
  depths: [10 mm, 95 mm]
  off_centre: 0.5
  sector: 40 deg
  clutter: [-8, 8]

training:
  batch_size: 250
  learning_rate: 2e-3
  schedule: cosine
  max_epochs: 5
  hidden_layers: 4
  width: 260
  input_dropout: 0.1
  hidden_dropout: 0.2

grid:
  on_axis: [0.6, 0.7]

selection:
  depths: [15 mm, 45 mm, 70 mm]
  other_depths: [30 mm, 90 mm]
  cyst_diameter: 6 mm
  scatterers_per_cell: 15

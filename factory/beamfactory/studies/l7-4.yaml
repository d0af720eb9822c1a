# Luchies and Byram's set-up, taught a range of depths and the beams at the array's ends.
family: stft-dnn
tag: l7-4
description: For the L7-4 with 65 active elements and a transmit focus at 70 mm.
licence: MIT
authors: [The beamzoo developers]

scanner:
  probe: L7-4
  wave: focused
  focus: 70 mm
  active_elements: 65

data:
  dataset: 1
  depths: [30 mm, 90 mm]
  off_centre: 0.5
  clutter: [-25, -5]

training:
  floor: 0  # as in the paper, the network's output alone
  batch_size: 250
  schedule: cosine
  max_epochs: 5
  hidden_layers: 4
  width: 260
  input_dropout: 0.2
  hidden_dropout: 0.2

grid:
  # Keeping the whole main lobe keeps its skirts too, which limits the contrast of a small cyst.
  on_axis: [0.5, 0.6, 0.7]

selection:
  depths: [70 mm]
  other_depths: [20 mm, 30 mm, 40 mm, 50 mm, 60 mm, 80 mm, 90 mm]
  conditions:
    cr: [34.5, null]

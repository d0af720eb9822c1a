# Luchies and Byram's L7-4 set-up with a small grid: a few minutes on two cores.
family: stft-dnn
tag: quickstart
description: A quickly trained beamformer for the L7-4 with a transmit focus at 70 mm.
licence: MIT
authors: [The beamzoo developers]

scanner:
  probe: L7-4
  wave: focused
  focus: 70 mm
  active_elements: 65

data:
  dataset: 2

training:
  examples: 1e5
  validation_examples: 1e4
  max_epochs: 10
  hidden_layers: 3

grid:
  width: [520, 260]
  hidden_dropout: [0.2, 0.4]

selection:
  depths: [70 mm]

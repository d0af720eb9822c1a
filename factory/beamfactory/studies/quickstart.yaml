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
  dataset: 1

training:
  floor: 0  # as in the paper, the network's output alone
  examples: 1e5
  validation_examples: 1e4
  max_epochs: 8
  width: 260
  hidden_dropout: 0.2

grid:
  hidden_layers: [4, 3]
  input_dropout: [0.1, 0.2]

selection:
  depths: [70 mm]

# Training draws a new scanner for every example. The one below only chooses the winner and fills its card.
family: declutter
tag: base
description: One beamformer for any probe and transmit, which takes clutter and noise out of DAS.
licence: MIT
authors: [The beamzoo developers]

scanner:
  probe: L7-4
  wave: plane

training:
  examples: 400
  validation_examples: 32
  learning_rate: 2e-3
  schedule: cosine
  max_steps: 6000
  patience: 1000

selection:
  depths: [15 mm, 30 mm, 45 mm]
  cysts: 2
  scatterers_per_cell: 10
  channel_snr: [30, 20, 10]
  conditions:
    false_dark: [null, 1]
    lesion_error: [null, 1.5]

scaling:
  sizes: [2, 10, 50, 400]
  seeds: 2
  training: {max_steps: 400, darkening: 2, unfocused_darkening: 2}

tag: base
description: One beamformer for any probe and transmit, which takes clutter and 
  noise out of DAS.
licence: MIT
authors: [The beamzoo developers]
seed: 0
family: declutter
scanner:
  probe: {elements: 128, pitch: 0.000298, radius: null, phased: false, name: 
      L7-4, width: 0.00025, height: 0.007, elevation_focus: 0.025, fc: 5208000.0,
    bandwidth: 0.75}
  wave: plane
  angles: [0.0]
  transmits: []
  focus: null
  active_elements: null
  receive_elements: null
  apodization: [1.0]
  fc: null
  fs: null
  echo_bandwidth: null
  cycles: null
  waveforms: null
  c: 1540.0
  attenuation: 0.0
data: {shard_rows: 16}
training: {examples: 400, validation_examples: 32, batch_size: 8, learning_rate: 
    0.002, schedule: cosine, weight_decay: 0.0, patience: 1000, max_epochs: null,
  max_steps: 6000, seed: 0, width: 32, darkening: 5.0, unfocused_darkening: 9.0, 
    sharpening: 8.0}
grid: {}
search: {samples: null, prune: false}
selection:
  depths: [0.015, 0.03, 0.045]
  other_depths: []
  cysts: 2
  cyst_diameter: 0.005
  channel_snr: [30.0, 20.0, 10.0]
  scatterers_per_cell: 10.0
  blur_limit: 1.1
  metric: cnr
  conditions:
    false_dark: [null, 1.0]
    lesion_error: [null, 1.5]
  scorecard: true
scaling:
  sizes: [2, 10, 50, 400]
  seeds: 2
  training: {max_steps: 400, darkening: 2, unfocused_darkening: 2}

tag: stored
description: ''
licence: MIT
authors: []
seed: 0
family: stft-dnn
scanner:
  probe: {elements: 12, pitch: 0.0004, radius: null, phased: false, name: null, 
      width: 0.00035, height: 0.004, elevation_focus: null, fc: 3000000.0, 
      bandwidth: null}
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
data:
  shard_rows: 10
  dataset: 2
  channels: 8
  depths: [0.006, 0.01]
  off_centre: 0.0
  sector: 0.872664625997165
  equal_levels: true
  on_axis: 1.0
  clutter: null
training: {examples: 20, validation_examples: 10, batch_size: 10, learning_rate: 
    0.001, schedule: constant, weight_decay: 0.0, patience: 20, max_epochs: 2, 
    max_steps: null, seed: 0, hidden_layers: 1, width: 520, input_noise: false, 
    input_dropout: 0.2, hidden_dropout: 0.4, floor: 0.35}
grid:
  width: [2, 4]
search: {samples: null, prune: false}
selection:
  depths: [0.008]
  other_depths: []
  cysts: 1
  cyst_diameter: 0.0018
  channel_snr: [10.0]
  scatterers_per_cell: 5.0
  blur_limit: 100.0
  metric: cnr
  conditions: {}
  scorecard: false
scaling: null

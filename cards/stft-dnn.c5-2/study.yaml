tag: c5-2
description: For the C5-2 with 65 active elements and a transmit focus at 50 mm.
licence: MIT
authors: [The beamzoo developers]
seed: 0
family: stft-dnn
scanner:
  probe: {elements: 128, pitch: 0.000508, radius: 0.04957, phased: false, name: 
      C5-2, width: 0.00046, height: 0.0135, elevation_focus: 0.06, fc: 3125000.0,
    bandwidth: 0.75}
  wave: focused
  angles: [0.0]
  transmits: []
  focus: 0.05
  active_elements: 65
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
  shard_rows: 5000
  dataset: 2
  channels: 65
  depths: [0.01, 0.095]
  off_centre: 0.5
  sector: 0.698131700797732
  equal_levels: true
  on_axis: 1.0
  clutter: [-8.0, 8.0]
training: {examples: 100000, validation_examples: 10000, batch_size: 250, 
    learning_rate: 0.002, schedule: cosine, weight_decay: 0.0, patience: 20, 
    max_epochs: 5, max_steps: null, seed: 0, hidden_layers: 4, width: 260, 
    input_noise: false, input_dropout: 0.1, hidden_dropout: 0.2, floor: 0.35}
grid:
  on_axis: [0.6, 0.7]
search: {samples: null, prune: false}
selection:
  depths: [0.015, 0.045, 0.07]
  other_depths: [0.03, 0.09]
  cysts: 5
  cyst_diameter: 0.006
  channel_snr: [10.0, 5.0, 0.0, -5.0, -10.0]
  scatterers_per_cell: 15.0
  blur_limit: 1.1
  metric: cnr
  conditions: {}
  scorecard: true
scaling: null

tag: ge9l-d
description: For the GE 9L-D with seven plane waves from -12 to +12 degrees.
licence: MIT
authors: [The beamzoo developers]
seed: 0
family: stft-dnn
scanner:
  probe: {elements: 192, pitch: 0.00023, radius: null, phased: false, name: GE 
      9L-D, width: 0.000207, height: 0.006, elevation_focus: 0.04, fc: 5208000.0,
    bandwidth: 0.75}
  wave: plane
  angles: [-0.20943951023932, -0.139626340159546, -0.0698131700797732, 0.0, 
      0.0698131700797732, 0.139626340159546, 0.20943951023932]
  transmits: []
  focus: null
  active_elements: null
  receive_elements: null
  apodization: [1.0]
  fc: null
  fs: null
  echo_bandwidth: 0.56
  cycles: null
  waveforms: null
  c: 1540.0
  attenuation: 0.5
data:
  shard_rows: 10000
  dataset: 2
  channels: 97
  depths: [0.008, 0.06]
  off_centre: 0.5
  sector: 0.523598775598299
  equal_levels: true
  on_axis: 1.0
  clutter: null
training: {examples: 80000, validation_examples: 5000, batch_size: 200, 
    learning_rate: 0.002, schedule: cosine, weight_decay: 0.0, patience: 20, 
    max_epochs: 4, max_steps: null, seed: 0, hidden_layers: 4, width: 520, 
    input_noise: false, input_dropout: 0.2, hidden_dropout: 0.4, floor: 0.35}
grid:
  on_axis: [1, 1.5]
  clutter:
  - [-15, 5]
  - [-8, 8]
  hidden_layers: [2, 3, 4]
  width: [130, 260]
  input_dropout: [0, 0.1]
  hidden_dropout: [0, 0.1, 0.2]
search: {samples: 20, prune: false}
selection:
  depths: [0.02, 0.045]
  other_depths: [0.01, 0.032, 0.058]
  cysts: 4
  cyst_diameter: 0.004
  channel_snr: [20.0, 10.0, 5.0]
  scatterers_per_cell: 12.0
  blur_limit: 1.1
  metric: cnr
  conditions: {}
  scorecard: true
scaling: null

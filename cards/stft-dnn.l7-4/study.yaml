tag: l7-4
description: For the L7-4 with 65 active elements and a transmit focus at 70 mm.
licence: MIT
authors: [The beamzoo developers]
seed: 0
family: stft-dnn
scanner:
  probe: {elements: 128, pitch: 0.000298, radius: null, phased: false, name: 
      L7-4, width: 0.00025, height: 0.007, elevation_focus: 0.025, fc: 5208000.0,
    bandwidth: 0.75}
  wave: focused
  angles: [0.0]
  transmits: []
  focus: 0.07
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
  dataset: 1
  channels: 65
  depths: [0.03, 0.09]
  off_centre: 0.5
  sector: 0.3490658503988659
  equal_levels: true
  on_axis: 1.0
  clutter: [-25.0, -5.0]
training: {examples: 100000, validation_examples: 10000, batch_size: 250, 
    learning_rate: 0.001, schedule: cosine, weight_decay: 0.0, patience: 20, 
    max_epochs: 5, max_steps: null, seed: 0, hidden_layers: 4, width: 260, 
    input_noise: false, input_dropout: 0.2, hidden_dropout: 0.2, floor: 0.0}
grid:
  on_axis: [0.5, 0.6, 0.7]
search: {samples: null, prune: false}
selection:
  depths: [0.07]
  other_depths: [0.02, 0.03, 0.04, 0.05, 0.06, 0.08, 0.09]
  cysts: 5
  cyst_diameter: 0.005
  channel_snr: [10.0, 5.0, 0.0, -5.0, -10.0]
  scatterers_per_cell: 25.0
  blur_limit: 1.1
  metric: cnr
  conditions:
    cr: [34.5, null]
  scorecard: true
scaling: null

tag: l7-4
description: MVDR's image of one unsteered plane wave from an L7-4, at a 
  fraction of MVDR's cost.
licence: MIT
authors: [The beamzoo developers]
seed: 0
family: patch-unet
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
data:
  shard_rows: 1
  depths: [0.005, 0.07]
  f_number: 1.5
  loading: 1.0
  orders: 3
  frequencies: [5000000.0, 5300000.0]
  bandwidths: [0.4, 0.75]
  conditions:
    sound_speed: [1510.0, 1570.0]
    attenuation: [0.0, 0.6]
    aberration: [0.0, 2e-08]
    aberration_length: [0.002, 0.008]
    dead_elements: [0, 2]
    signal_to_clutter: null
    channel_snr: [5.0, 50.0]
  folder: null
  parameters: {}
  contents: null
training:
  examples: 67
  validation_examples: 17
  batch_size: 64
  learning_rate: 0.004
  schedule: cosine
  weight_decay: 0.0
  patience: 20
  max_epochs: null
  max_steps: 14000
  seed: 0
  patch_size: 32
  widths: [16, 32, 64]
  stretch: false
  mae_weight: 0.9
  ssim_weight: 0.1
  start_from: null
  start_sha256: null
grid: {}
search: {samples: null, prune: false}
selection:
  depths: [0.01, 0.03, 0.05, 0.065]
  other_depths: []
  cysts: 2
  cyst_diameter: 0.005
  channel_snr: [10.0, 0.0, -10.0]
  scatterers_per_cell: 10.0
  blur_limit: 1.1
  metric: ssim_to_mvdr
  conditions:
    ssim_gap_closed: [0.5, null]
    worst_width_ratio: [null, 1.25]
    worst_cr_error: [null, 2.0]
    worst_speckle_snr_error: [null, 0.15]
  scorecard: true
scaling:
  sizes: [26, 67]
  seeds: 1
  training: {max_steps: 1500}

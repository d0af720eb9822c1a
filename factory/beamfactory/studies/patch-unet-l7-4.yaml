# The shipped patch-unet.l7-4: the paper's 84 images and 14,000 steps, at widths that suit a processor.
family: patch-unet
tag: l7-4
description: MVDR's image of one unsteered plane wave from an L7-4, at a fraction of MVDR's cost.
licence: MIT
authors: [The beamzoo developers]

scanner:
  probe: L7-4
  wave: plane

data:
  depths: [5 mm, 70 mm]
  frequencies: [5 MHz, 5.3 MHz]
  bandwidths: [0.4, 0.75]
  f_number: 1.5
  loading: 1

training:
  examples: 67
  validation_examples: 17
  max_steps: 14000
  batch_size: 64
  patch_size: 32
  widths: [16, 32, 64]
  mae_weight: 0.9
  ssim_weight: 0.1
  learning_rate: 0.004
  schedule: cosine

selection:
  depths: [10 mm, 30 mm, 50 mm, 65 mm]
  cysts: 2
  scatterers_per_cell: 10
  channel_snr: [10, 0, -10]
  metric: ssim_to_mvdr
  conditions:
    ssim_gap_closed: [0.5, null]
    worst_width_ratio: [null, 1.25]
    worst_cr_error: [null, 2]
    worst_speckle_snr_error: [null, 0.15]

# The training shares of the paper's 32 and 84 images.
scaling:
  sizes: [26, 67]
  seeds: 1
  training:
    max_steps: 1500

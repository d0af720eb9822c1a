family: stft-dnn
tag: stored
licence: MIT
scanner:
  probe: {elements: 12, pitch: 0.4 mm, width: 0.35 mm, height: 4 mm, fc: 3 MHz}
  wave: plane
data: {channels: 8, depths: [6 mm, 10 mm], shard_rows: 10, sector: 50 deg}
training: {examples: 20, validation_examples: 10, batch_size: 10, hidden_layers: 1, max_epochs: 2}
grid: {width: [2, 4]}
selection:
  depths: [8 mm]
  cysts: 1
  cyst_diameter: 1.8 mm
  scatterers_per_cell: 5
  channel_snr: [10]
  blur_limit: 100
  scorecard: false

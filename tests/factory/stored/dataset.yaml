tag: stored
licence: MIT
scanner:
  probe: {elements: 8, pitch: 0.3 mm, width: 0.25 mm, height: 4 mm, fc: 5 MHz}
  wave: plane
scans: 4
data:
  depths: [5 mm, 7 mm]
  pixel: 0.3 mm
  shard_rows: 2
  phantoms: {kinds: [points, cysts], count: 1, diameter: 1 mm}
  conditions: {channel_snr: [30 dB, 40 dB], dead_elements: [0, 1]}

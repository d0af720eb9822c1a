# Run it with `beamfactory run THIS_FILE --out DIR`. A number without a unit is in SI units or radians.
{% if weak_focus %}
# These waves add up to little or no transmit focus, which is this family's hardest case. The run says
# so first if its model does not beat DAS.
{% endif %}
family: stft-dnn
tag: {{ tag }}  # the model is named family.tag
description: {{ description }}
licence: unknown  # for the model's card, as MIT or CC-BY-4.0
authors: []
seed: 0

# What is simulated. The model will refuse scans that differ from it by more than a few percent.
{% include "scanner.yaml" %}

# The training examples: echoes of a few point scatterers, on and off a line's axis.
data:
  depths: [{{ view | join(", ") }}]
  channels: {{ channels }}  # the receive aperture that the network sees
  off_centre: {{ off_centre }}  # the share on any line, rather than the middle one
  sector: 30 deg  # how far to each side the off-axis scatterers lie
{% if not focused %}
  shard_rows: 10000
{% endif %}

training:
  examples: 8e4
  validation_examples: 5000
  batch_size: 200
  learning_rate: 2e-3
  schedule: cosine
  max_epochs: 4
  hidden_layers: 3
  width: 260
  input_dropout: 0.1
  hidden_dropout: {{ 0.2 if focused else 0.1 }}

# One network is trained for each combination. Any key of data or training can be listed.
grid:
{% if focused %}
  dataset: [1, 2]  # the most scatterers in an example: 1 favours contrast, and 2 CNR in noise
{% else %}
  # Diffuse clutter in the examples, in dB against one echo. More of it keeps more speckle.
  clutter: [[-15, 5], [-8, 10]]
{% endif %}

# The winner has the best CNR on simulated cysts at these depths, among the networks that do not blur.
selection:
  depths: [{{ depths | join(", ") }}]
  # The model images down and up to these too, if it beats DAS there.
  other_depths: [{{ other_depths | join(", ") }}]
  cysts: 3  # at each depth; more make the choice surer
  cyst_diameter: {{ diameter }}
  scatterers_per_cell: 10
{% if not focused %}
  channel_snr: [20 dB, 10 dB, 5 dB]  # against channels that hold mostly clutter
{% endif %}

# Your own scans can be scored in the report. They never train or choose. Regions are in mm.
# measured:
#   - label: phantom
#     file: scan.mat
#     lesion: disc 0, 30, 2
#     background: ring 0, 30, 3, 5

{% macro doubt(key) %}{{ "  # assumed: correct it from the probe's data sheet" if key in assumed }}{% endmacro %}
scanner:
  probe:  # or only a catalogue name, as "probe: L7-4"
{% for key, text in probe.items() %}
    {{ key }}: {{ text }}{{ doubt(key) }}
{% endfor %}
  fc: {{ fc }}
  c: {{ c }}
  # The echoes' width at -6 dB.
  echo_bandwidth: {{ bandwidth }}{{ doubt("bandwidth") }}
  # In dB/cm/MHz. Soft tissue and most phantoms have about 0.5, and water has none.
  attenuation: 0.5
  # Waves are plane, diverging or focused; the last two need a focus. Focused ones walk along the
  # array if there is one angle, and otherwise sweep from its centre.
{% if sequence.wave == "focused" and "," in sequence.get("angles", "") %}
  # A sweep of less than 20 degrees to each side has been widened, to hold the test cysts.
{% endif %}
{% for key, text in sequence.items() %}
  {{ key }}:{{ " " if key != "transmits" }}{{ text }}
{% endfor %}

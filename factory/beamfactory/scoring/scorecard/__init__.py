"""Exams that show whether a beamformer tells the truth. See docs/scorecard.md."""

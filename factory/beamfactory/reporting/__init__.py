"""Tables, figures, reports and cards, all made from a study's measurements."""

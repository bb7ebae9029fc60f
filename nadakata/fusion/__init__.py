"""From the branches' scores to a verdict: calibration, late fusion, the time grid and the decision rule."""

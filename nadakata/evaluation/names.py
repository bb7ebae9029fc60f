"""The two systems in metrics.json that are not branches."""

FUSION = "fusion"
BASELINE = "baseline"

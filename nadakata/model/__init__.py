"""The model and the pipeline: from a clip's features to a prediction, and the model's stored form.

`pipeline` extracts features and calls `model`, whose `predictor` runs each `branch`, the fusion and the
decision rule. `folder` and `weights` hold the stored format.
"""

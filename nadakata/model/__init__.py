"""The model and the pipeline: from a clip's features to a prediction, and the model's stored form."""

"""The estimators that turn a branch's features into scores."""

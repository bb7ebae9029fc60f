"""Heads: the estimators that turn a branch's features into scores.

`ridge`, `logistic` and `forest` read one vector a row and are stored as the plain arrays of `scorers`.
`networks` holds the neural heads, which also read sequences. `oversampling` and `multiple_instance` prepare
their training rows.
"""

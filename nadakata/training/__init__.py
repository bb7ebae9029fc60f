"""Training: from labelled rows to a fitted recipe, tested on rows that it never saw.

A `corpus` gives a `dataset`, which `validation` tests with a `fitter`. That fits whole rows by way of their
segments (`clip_fitting`) and each branch (`branch_fitting`). `summary` gives the account of it.
"""

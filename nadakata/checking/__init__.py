"""The engine of `check`: finds what would spoil a study, before any model is loaded.

`survey` gathers the facts of each row. `recordings`, `labels`, `speakers`, `confounds` and `duplicates` each
yield a kind of `finding`, and `checkup` presents them.
"""

"""The review page of `score --report`: a template, a style sheet and a script around one run's data.

`page` writes it from the data of the `rows`, their `timelines` and their `audio`.
"""

"""The HTML pages and their plots: a module for each command's report, and `review` for that of `score`.

`page` renders the templates, `wording` words the figures and `plots` draws them.
"""

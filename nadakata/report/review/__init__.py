"""The review page: a template, a style sheet and a script, around the data of one `score` run."""

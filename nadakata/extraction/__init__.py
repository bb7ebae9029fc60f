"""From rows to their transcripts and features. `extractor` is the way in.

Rows are decoded into `chunks` of speech windows by the `segmenter`, and go through the `stages` in `batches`.
"""

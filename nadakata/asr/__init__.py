"""Speech recognition.

`recognizer` is the interface that extraction uses, and `loading` gives the recognizer that suits a
checkpoint: Whisper, all of which is in `whisper`, or a CTC model, in `ctc`.
"""

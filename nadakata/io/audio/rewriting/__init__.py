"""Writing a recording again with its sound edited: formats, encoders and metadata."""

"""`nadakata features`, and its sets as scikit-learn transformers."""

"""The estimators that work like those of scikit-learn."""

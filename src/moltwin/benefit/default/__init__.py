"""The default estimator: cross-fitted outcome models, shrunk towards a constant effect."""

"""The smallest set of markers that predicts as well as everything."""

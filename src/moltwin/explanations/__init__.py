"""Why a model gives a patient their risk: additive contributions by feature and analyte."""

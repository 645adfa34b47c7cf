"""Which gene sets stand out in a ranking, a gene list, two groups or a model."""

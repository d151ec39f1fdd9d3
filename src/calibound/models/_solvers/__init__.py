"""The linear algebra of the models for embeddings, in NumPy and torch."""

"""What a run's tables show: dispersion, the claims, and agreement with the reference."""

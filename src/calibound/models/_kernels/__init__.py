"""The models' inner loops, which Numba compiles."""

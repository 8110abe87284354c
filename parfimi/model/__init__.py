"""The nouns that every layer shares. Nothing here loads Numba or MPI."""

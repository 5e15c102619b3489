"""Large lattices: their files, the fast engine with its proof, and proof alone."""

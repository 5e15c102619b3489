"""What must be true of any stabilization, and the lattices to test it on."""

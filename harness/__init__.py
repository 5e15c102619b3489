"""Topple by Proof: mutation testing and property verification for Abelian sandpiles."""

"""Editions: a picture of a stabilization and a receipt for it, exported only once both are proved."""

"""Everything drawn on a terminal. This is the only place that imports rich."""

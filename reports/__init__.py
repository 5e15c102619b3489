"""Reports render outcomes and decide nothing."""

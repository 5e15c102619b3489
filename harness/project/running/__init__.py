"""Running mutants. `schedule` decides what happens to one next, and the `runner` does it from a `checkpoint`."""

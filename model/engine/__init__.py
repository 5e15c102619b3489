"""The fast engine, after Friedrich and Levine, "Fast Simulation of Large-Scale Growth Models".

Guess the odometer, topple what is still unstable, then untopple what toppled too often. Any guess
gives the true result; a good one only gives it sooner. It needs numba.
"""

"""mutmut runs a method twice in one process, and cannot start unless Hypothesis is told to allow that."""

import os

from hypothesis import HealthCheck, settings

if "MUTANT_UNDER_TEST" in os.environ:
    settings.register_profile("mutmut", suppress_health_check=[HealthCheck.differing_executors])
    settings.load_profile("mutmut")

"""The time left goes by the work that is done."""

from collections import Counter

from harness.project.running.forecast import Forecast, Kind


def seconds_left(done, elapsed, unconfirmed=0):
    """Of 100 mutants that run at import, 900 usual ones and 500 that no test reaches."""
    told, times = [], iter([0, elapsed])
    forecast = Forecast(lambda *_, seconds_left, **__: told.append(seconds_left), 3, times.__next__)
    forecast.begin("tried", Counter({Kind.AT_IMPORT: 100, Kind.USUAL: 900, Kind.UNREACHED: 500}))
    for kind, count, seconds in done:
        for _ in range(count):
            forecast.count(kind, seconds)
    forecast.unconfirmed = unconfirmed
    forecast.show(())
    return told[-1]


def test_slow_mutants_that_go_first_do_not_stand_for_the_quick_ones():
    done = [(Kind.AT_IMPORT, 90, 2), (Kind.USUAL, 80, 0.25)]
    # Two workers have done 200 s of work, and 225 s are left.
    assert seconds_left(done, elapsed=100) == 112.5
    assert seconds_left(done, elapsed=100, unconfirmed=50) == 142.5


def test_nothing_is_told_until_some_of_each_kind_are_done():
    assert seconds_left([(Kind.AT_IMPORT, 90, 2), (Kind.USUAL, 7, 0.25)], elapsed=100) is None

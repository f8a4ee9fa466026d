"""Prints the seconds numpy takes for BenchmarkIntervals' percentile intervals."""
import timeit

import numpy as np

TASKS, POLICIES, RESAMPLES = 500, 40, 10_000
rng = np.random.default_rng(1)
columns = np.hstack([rng.exponential(size=(TASKS, POLICIES)), rng.random((TASKS, POLICIES)) < 2 / 3])


def intervals():
    # Counting uniform draws is several times faster than Generator.multinomial.
    draws = rng.integers(TASKS, size=(RESAMPLES, TASKS)) + TASKS * np.arange(RESAMPLES)[:, None]
    counts = np.bincount(draws.ravel(), minlength=RESAMPLES * TASKS).reshape(RESAMPLES, TASKS)
    sums = counts.astype(float) @ columns
    return np.percentile(sums[:, :POLICIES] / sums[:, POLICIES:], [2.5, 97.5], axis=0)


print(min(timeit.repeat(intervals, number=1, repeat=7)))

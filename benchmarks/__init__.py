"""Races nearkin against the installed peers: ``python -m benchmarks --help``.

Each module in :mod:`benchmarks.workloads` yields named rows. A row's function prepares its
input, usually calls :func:`benchmarks.race.race`, and returns a
:class:`benchmarks.results.Result`.
"""

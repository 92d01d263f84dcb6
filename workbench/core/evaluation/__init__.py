"""Evaluation of an identification method on samples whose writers are known.

`sample_loading` reads manifest rows, `protocols` splits the samples into rounds, `trials` ranks
each round, and `aggregation` computes error rates from the results.
"""

"""The kd-tree: `split` orders the points, `nodes` boxes them, `route` orders the queries, and
`walk` searches. `tree` puts these together."""

"""The kd-tree: `split` orders the points, `nodes` boxes them, `route` orders the queries, and
`walk` searches. `build` and `tree` put these together; `pairs` streams a radius join."""

"""The scan: every query against every point, in three stages that each cost more and see fewer.

1. `codes` turns points into a byte for each axis, or for each of fewer directions (`coders`), and
   integer arithmetic on a tile of them discards most pairs (`tiles`).
2. A surviving pair gets a screen value from its stored row, and is offered to the collector.
3. The collector measures the few that are left.

`rows` stores the points, `screening` decides on codes, and `scan` puts the stages together.
"""

"""What the commands print: each result as text for people, and as data for `--json`."""

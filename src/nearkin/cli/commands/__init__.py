"""One module a subcommand, each with a function named `command`."""

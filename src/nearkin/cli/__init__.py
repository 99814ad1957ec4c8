"""The `nearkin` command: parses arguments and prints."""

"""Lets `python -m nearkin` run the command."""

from nearkin.cli.app import main

if __name__ == "__main__":
    main()

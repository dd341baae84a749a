"""Runs the command as `python -m swaygraph`."""

from swaygraph.cli.main import main

main(prog_name="swaygraph")

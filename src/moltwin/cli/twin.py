"""The twin command."""

from typer import Typer

commands = Typer()

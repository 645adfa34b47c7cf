"""The run command."""

from typer import Typer

commands = Typer()

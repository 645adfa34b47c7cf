"""The treatment command."""

from typer import Typer

commands = Typer()

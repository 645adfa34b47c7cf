"""The serve command."""

from typer import Typer

commands = Typer()

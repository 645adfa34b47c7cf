"""The commands that train and score the nucleus network."""

from typer import Typer

commands = Typer(no_args_is_help=True, help="Train or score the network that outlines nuclei.")

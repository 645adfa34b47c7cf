"""A MkDocs hook that fills the two reference pages from the code, so that they cannot go stale."""

from typer.main import get_command

import moltwin as mt
from moltwin.cli import app


def commands(command, name, parent=None):
    """Each command's context, depth first."""
    context = command.context_class(command, info_name=name, parent=parent, terminal_width=88)
    if not hasattr(command, "commands"):
        yield context
    for child_name, child in sorted(getattr(command, "commands", {}).items()):
        yield from commands(child, child_name, context)


def command_sections():
    for context in commands(get_command(app), "moltwin"):
        name = context.command_path.removeprefix("moltwin ")
        yield f"## {name}\n\n```text\n{context.get_help()}\n```"


def api_sections():
    for name in sorted(mt.__all__, key=str.lower):
        if callable(public := getattr(mt, name)):
            yield f"::: {public.__module__}.{public.__name__}"


def on_page_markdown(markdown, page, **_):
    sections = {"commands.md": command_sections, "api.md": api_sections}.get(page.file.src_uri)
    return "\n\n".join([markdown, *sections()]) if sections else markdown

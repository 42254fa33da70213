"""Commands that simulate."""

import click

COMMANDS: list[click.Command] = []

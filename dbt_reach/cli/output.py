"""Prints lines that may quote a user's text, which must not steer the terminal."""

from collections.abc import Iterable

import click

from dbt_reach.core.escape import terminal


def echo_lines(lines: Iterable[str], err: bool = False) -> None:
    click.echo("".join(f"{terminal(line)}\n" for line in lines), nl=False, err=err)


def warn(warnings: Iterable[str]) -> None:
    echo_lines((f"Warning: {warning}" for warning in warnings), err=True)

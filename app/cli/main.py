"""The command's entry point. Commands import what they need when they run, so that each starts quickly."""

import sys

import typer

from app.cli import audit, chat, custody, doctor, evals, importing, migrate, proof, read, reports, serve
from app.errors import Problem, SetupError

app = typer.Typer(
    help="Takes traffic accident reports in Chinese, on a sealed and signed event log.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(serve.serve)
app.command()(migrate.migrate)
app.command()(chat.chat)
app.command()(read.read)
for group in (doctor, audit, proof, custody, reports, evals, importing):
    app.add_typer(group.commands)


def main() -> None:
    try:
        app(prog_name="claimlog")
    except (SetupError, Problem) as error:
        sys.exit(f"claimlog: {error}")

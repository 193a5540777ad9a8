"""claimlog verify, export and checkpoint"""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.shared import AsJson, actor, with_service
from projections.text import storable

commands = typer.Typer()


def _tidy(session_id: str | None) -> str | None:
    return session_id and storable(session_id.strip())


Session = Annotated[str, typer.Argument(metavar="ID", help="The session.", callback=_tidy)]
MaybeSession = Annotated[str | None, typer.Argument(metavar="[ID]", help="The session.", callback=_tidy)]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", dir_okay=False, help="A file. By default, standard output.")
]


@commands.command()
def verify(
    target: Annotated[
        str | None,
        typer.Argument(metavar="[ID | FILE]", help="A session or a bundle. By default, every stream."),
    ] = None,
    public_key: Annotated[
        list[str] | None,
        typer.Option(help="A key that you trust, in base64. A bundle needs one. Repeatable."),
    ] = None,
    receipt: Annotated[
        list[Path] | None, typer.Option(help="A file of receipts, or of answers that hold them. Repeatable.")
    ] = None,
    checkpoint: Annotated[list[Path] | None, typer.Option(help="A checkpoint. Repeatable.")] = None,
    words: Annotated[bool, typer.Option("--words", help="Print what a revealed bundle says.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check that history is what the service wrote. Exits with 1 if it is not."""
    from app.cli.proof.files import blaming, public_keys
    from app.cli.proof.verify import Verifier

    verifier = Verifier(receipt or [], checkpoint or [], as_json)
    if target and public_key:
        with blaming("FILE", Path(target)):
            ok = verifier.bundle(Path(target), public_keys(public_key), words=words)
    elif public_key or words or (target and ("/" in target or Path(target[:255]).is_file())):
        raise typer.BadParameter("a bundle is checked with `claimlog verify FILE --public-key KEY`")
    elif target is None:
        ok = with_service(verifier.everything)
    else:
        ok = with_service(lambda service: verifier.session(service, _tidy(target) or ""))
    raise typer.Exit(0 if ok else 1)


@commands.command()
def export(
    session: Session,
    output: Output = None,
    reveal: Annotated[
        bool, typer.Option("--reveal", help="Add the data keys. No erasure reaches such a file.")
    ] = False,
    drafts: Annotated[bool, typer.Option("--drafts", help="Export the advisors' drafts instead.")] = False,
) -> None:
    """Write a session's evidence bundle. The export is itself recorded."""
    from app.cli.proof.files import writing
    from app.services.export import export_session

    with writing(output) as file:
        bundle = with_service(lambda it: export_session(it, session, actor(), reveal=reveal, drafts=drafts))
        print(bundle, file=file)


@commands.command()
def checkpoint(output: Output = None) -> None:
    """Write the signed head of every stream. Kept elsewhere, it exposes a cut tail or a dropped stream."""
    from app.cli.proof.files import writing
    from app.services.export import write_checkpoint

    with writing(output) as file:
        streams, forged = with_service(
            lambda service: write_checkpoint(service, lambda line: print(line, file=file))
        )
    for stream in forged:
        typer.echo(f"Left out {stream!a}: the service did not sign its last event.", err=True)
    typer.echo(f"The checkpoint holds {streams} streams.", err=True)
    raise typer.Exit(1 if forged else 0)

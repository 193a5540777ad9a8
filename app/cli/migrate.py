"""claimlog migrate"""

import typer


def migrate() -> None:
    """Bring the database's schema up to date, and exit."""
    from app.bootstrap import database_urls
    from app.settings import load_settings
    from app.store import migrate as migrations

    with database_urls(load_settings()) as urls:
        migrations.migrate(urls.owner, urls.service)
    typer.echo("The schema is up to date.")

"""Adds the pages to the HTTP application."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from app.web import home, inspector, reports, sessions, sign_in, try_it
from app.web.desk import claim, queue
from app.web.rendering import STATIC

# Home comes last, since it answers for every other path under /ui.
ROUTERS = [pages.router for pages in (sign_in, try_it, sessions, inspector, reports, queue, claim, home)]


def add_pages(app: FastAPI) -> None:
    app.mount("/ui/static", StaticFiles(directory=STATIC))
    for router in ROUTERS:
        app.include_router(router)

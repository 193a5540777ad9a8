"""The reports, as charts and as files for a spreadsheet."""

from datetime import date, timedelta
from typing import Annotated

from fastapi import Depends, Query, Response

from app.errors import Code, Problem
from app.services.reports import REPORTS
from app.services.reports.query import Days, days_between
from app.services.reports.spreadsheet import report_csv
from app.web.routing import Blank, download, page_router
from app.web.visit import Auditor, TheVisit

router = page_router()

Day = Annotated[date | None, Blank]


async def _days(
    _: Auditor,
    visit: TheVisit,
    first: Annotated[Day, Query(alias="from")] = None,
    last: Annotated[Day, Query(alias="to")] = None,
) -> Days:
    return days_between(visit.service, first, last)


AuditorsDays = Annotated[Days, Depends(_days)]


@router.get("/ui/reports")
async def reports(days: AuditorsDays, visit: TheVisit) -> Response:
    rows = {name: await each.read(visit.service, days) for name, each in REPORTS.items() if each.is_summary}
    today = visit.service.now().date()
    recent = {length: Days(today - timedelta(length - 1), today) for length in (7, 30, 90)}
    return visit.render("reports.html", days=days, rows=rows, recent=recent)


@router.get("/ui/reports/csv")
async def spreadsheet(name: str, days: AuditorsDays, visit: TheVisit) -> Response:
    if name not in REPORTS:
        raise Problem(Code.NOT_FOUND, f"There is no such report. There are {', '.join(REPORTS)}.")
    rows = await REPORTS[name].read(visit.service, days)
    return download(report_csv(REPORTS[name].row, rows), f"{name}-{days.first}-{days.last}.csv", "text/csv")

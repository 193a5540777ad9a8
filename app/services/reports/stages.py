"""How conversations end, where callers drop out, and why they are handed off."""

from datetime import date

from app.intake.stages import STAGES
from app.services.reports.query import COUNTED, Days, Row, median, rate, rows_of
from app.services.service import Service

_TABLE = "unnest(%(codes)s::text[], %(names)s::text[]) WITH ORDINALITY AS stages (stage, name, place)"
_KNOWN = {"codes": list(STAGES), "names": [stage.name for stage in STAGES.values()]}


class Outcomes(Row):
    day: date
    conversations: int
    finished: int
    handed_off: int
    unfinished: int
    median_turns: float
    failed_turns: int


class FunnelStage(Row):
    stage: str
    name: str
    reached: int
    reach_rate: float | None
    passed_through: int
    handed_off: int
    dropped_out: int
    drop_out_rate: float | None


class Handoffs(Row):
    stage: str
    name: str
    reason: str | None
    handed_off: int
    handoff_rate: float


async def outcomes(service: Service, days: Days) -> list[Outcomes]:
    """A row for each day on which a conversation started."""
    statement = f"""
        SELECT day, count(*),
               count(*) FILTER (WHERE outcome = 'finished'),
               count(*) FILTER (WHERE outcome = 'handed_off'),
               count(*) FILTER (WHERE outcome = 'unfinished'),
               {median("turns")}, sum(failed_turns)
        FROM reporting.sessions WHERE {COUNTED} GROUP BY day ORDER BY day"""
    return await rows_of(Outcomes, service, days, statement)


async def funnel(service: Service, days: Days) -> list[FunnelStage]:
    """Every stage, in the order of the stage table. All conversations reach the first."""
    statement = f"""
        SELECT stage, name, coalesce(reached, 0), {rate("coalesce(reached, 0)", "max(reached) OVER ()")},
               coalesce(passed_through, 0), coalesce(handed_off, 0), coalesce(dropped_out, 0),
               {rate("dropped_out", "reached")}
        FROM {_TABLE}
        LEFT JOIN (
            SELECT stage, count(*) AS reached,
                   count(*) FILTER (WHERE passed_through) AS passed_through,
                   count(*) FILTER (WHERE handed_off) AS handed_off,
                   count(*) FILTER (WHERE dropped_out) AS dropped_out
            FROM reporting.stage_visits WHERE {COUNTED} GROUP BY stage
        ) AS visits USING (stage)
        ORDER BY place"""
    return await rows_of(FunnelStage, service, days, statement, **_KNOWN)


async def handoffs(service: Service, days: Days) -> list[Handoffs]:
    """The commonest reason first."""
    statement = f"""
        SELECT stage, coalesce(name, stage), reason, handed_off, {rate("handed_off", "conversations")}
        FROM (
            SELECT outcome, stage, reason, count(*) AS handed_off, sum(count(*)) OVER () AS conversations
            FROM reporting.sessions WHERE {COUNTED} GROUP BY outcome, stage, reason
        ) AS counts
        LEFT JOIN {_TABLE} USING (stage)
        WHERE outcome = 'handed_off'
        ORDER BY handed_off DESC, stage, reason"""
    return await rows_of(Handoffs, service, days, statement, **_KNOWN)

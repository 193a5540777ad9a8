"""How often each field is filled, from where, how soon, and how often it is then corrected."""

from datetime import date

from app.intake.fields import FIELDS
from app.services.reports.query import COUNTED, Days, Row, median, rate, rows_of
from app.services.service import Service

_REGISTRY = "unnest(%(keys)s::text[], %(labels)s::text[]) WITH ORDINALITY AS registry (key, label, place)"
_KNOWN = {"keys": list(FIELDS), "labels": [spec.label for spec in FIELDS.values()]}
_FILLED = f"reporting.current_fields WHERE {COUNTED} AND status = 'confirmed'"


class FillRate(Row):
    key: str
    label: str
    conversations: int
    filled: int
    fill_rate: float | None
    by_reader: int
    by_model: int
    by_read_back: int
    by_set_info: int
    median_turns: float | None
    median_seconds: float | None


class DailyFillRate(Row):
    day: date
    key: str
    label: str
    source: str
    conversations: int
    filled: int
    fill_rate: float


class Corrections(Row):
    key: str
    label: str
    given: int
    corrected: int
    correction_rate: float
    rejected: int


async def fill_rates(service: Service, days: Days) -> list[FillRate]:
    """Every field, in the order of the form."""
    statement = f"""
        SELECT key, label, conversations, coalesce(filled, 0), {rate("coalesce(filled, 0)", "conversations")},
               coalesce(reader, 0), coalesce(model, 0), coalesce(read_back, 0), coalesce(set_info, 0),
               turns, round(seconds::numeric, 1)
        FROM {_REGISTRY}
        CROSS JOIN (SELECT count(*) AS conversations FROM reporting.sessions WHERE {COUNTED}) AS started
        LEFT JOIN (
            SELECT key, count(*) AS filled,
                   count(*) FILTER (WHERE source = 'reader') AS reader,
                   count(*) FILTER (WHERE source = 'model') AS model,
                   count(*) FILTER (WHERE source = 'read_back') AS read_back,
                   count(*) FILTER (WHERE source = 'set_info') AS set_info,
                   {median("turns_to_fill")} AS turns, {median("seconds_to_fill")} AS seconds
            FROM {_FILLED} GROUP BY key
        ) AS fills USING (key)
        ORDER BY place"""
    return await rows_of(FillRate, service, days, statement, **_KNOWN)


async def daily_fill_rates(service: Service, days: Days) -> list[DailyFillRate]:
    """A row for each day, field and source that filled anything."""
    statement = f"""
        SELECT day, key, label, source, conversations, filled, {rate("filled", "conversations")}
        FROM (SELECT day, key, source, count(*) AS filled FROM {_FILLED} GROUP BY 1, 2, 3) AS fills
        JOIN (SELECT day, count(*) AS conversations FROM reporting.sessions WHERE {COUNTED} GROUP BY day)
            AS started USING (day)
        JOIN {_REGISTRY} USING (key)
        ORDER BY day, place, source"""
    return await rows_of(DailyFillRate, service, days, statement, **_KNOWN)


async def corrections(service: Service, days: Days) -> list[Corrections]:
    """The fields that were corrected or rejected, the most corrected first."""
    statement = f"""
        SELECT key, label, given, corrected, {rate("corrected", "given")}, rejected
        FROM (
            SELECT key, count(*) AS given,
                   count(*) FILTER (WHERE corrections > 0) AS corrected,
                   count(*) FILTER (WHERE rejections > 0) AS rejected
            FROM reporting.current_fields WHERE {COUNTED} AND ever_had_value GROUP BY key
        ) AS counts
        JOIN {_REGISTRY} USING (key)
        WHERE corrected + rejected > 0
        ORDER BY corrected DESC, rejected DESC, place"""
    return await rows_of(Corrections, service, days, statement, **_KNOWN)

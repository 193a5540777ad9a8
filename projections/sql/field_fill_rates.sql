-- The denominator comes by UNION and a window, since a range of days would not pass through a join.
CREATE OR REPLACE VIEW reporting.field_fill_rates AS
SELECT day, key, source, conversations, filled,
       round(filled::numeric / conversations, 4)::float8 AS fill_rate,
       candidates, unavailable, median_turns, median_seconds, flow
FROM (
    SELECT *, max(started) OVER (PARTITION BY day, flow) AS conversations
    FROM (
        SELECT day, flow, key, source, 0 AS started,
               count(*) FILTER (WHERE status = 'confirmed') AS filled,
               count(*) FILTER (WHERE status = 'candidate') AS candidates,
               count(*) FILTER (WHERE status = 'unavailable') AS unavailable,
               percentile_cont(0.5) WITHIN GROUP (ORDER BY turns_to_fill) FILTER (WHERE status = 'confirmed')
                   AS median_turns,
               percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds_to_fill) FILTER (WHERE status = 'confirmed')
                   AS median_seconds
        FROM reporting.current_fields
        WHERE NOT imported AND status <> 'unknown'
        GROUP BY day, flow, key, source
        UNION ALL
        SELECT day, flow, NULL, NULL, count(*), NULL, NULL, NULL, NULL, NULL
        FROM reporting_parts.conversations
        WHERE NOT imported
        GROUP BY day, flow
    ) AS counts
) AS with_totals
WHERE key IS NOT NULL;

COMMENT ON VIEW reporting.field_fill_rates IS
'A row per day, flow, field and source of the present value; none for a field that nobody gave. fill_rate is filled '
'(confirmed) over all that day''s conversations of the flow, whether or not they needed the field, so the rates of '
'a field''s sources add up. The medians are of the filled ones, to their first confirmation. '
'day is the date in the zone {zone} on which the conversation started. '
'Deleted and erased conversations count as they stood when they ended. Imported ones are left out.';

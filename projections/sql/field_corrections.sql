CREATE OR REPLACE VIEW reporting.field_corrections AS
SELECT day, key,
       count(*) AS given,
       count(*) FILTER (WHERE corrections > 0) AS corrected,
       round(avg((corrections > 0)::integer), 4)::float8 AS correction_rate,
       count(*) FILTER (WHERE rejections > 0) AS rejected,
       flow
FROM reporting.current_fields
WHERE NOT imported AND ever_had_value
GROUP BY day, flow, key;

COMMENT ON VIEW reporting.field_corrections IS
'A row per day, flow and field. given counts the conversations in which it ever had a value, and is the denominator of '
'correction_rate. corrected: a confirmed value was replaced or cleared. rejected: a candidate was. '
'day is the date in the zone {zone} on which the conversation started. '
'Deleted and erased conversations count as they stood when they ended. Imported ones are left out.';

CREATE OR REPLACE VIEW reporting.field_fills AS
SELECT day, stream, session_id, conversation, imported, deleted, erased, seq, turn, recorded_at,
       round(extract(epoch FROM recorded_at - started_at), 3)::float8 AS seconds,
       actor, key,
       fill ->> 'status' AS status,
       fill ->> 'source' AS source,
       fill ->> 'doubt' AS doubt,
       fill -> 'value' AS public_value,
       (fill ->> 'earliest')::timestamptz AS earliest,
       (fill ->> 'latest')::timestamptz AS latest,
       coalesce(previous ->> 'status', 'unknown') AS previous_status,
       previous ->> 'source' AS previous_source,
       CASE
           WHEN NOT had_value THEN CASE WHEN has_value THEN 'filled' ELSE 'left_empty' END
           WHEN NOT has_value THEN 'cleared'
           -- A sealed value cannot be compared. The service writes only news, so it differs from the last one
           -- unless it confirms a candidate, or stands on the same words.
           WHEN NOT coalesce(
               fill -> 'value' = previous -> 'value',
               previous ->> 'status' = 'candidate' AND fill ->> 'status' = 'confirmed'
                   OR fill -> 'evidence' = previous -> 'evidence',
               false
           ) THEN 'replaced'
           WHEN fill ->> 'status' = 'confirmed' THEN 'confirmed'
           ELSE 'doubted'
       END AS change,
       flow
FROM (
    SELECT day, stream, session_id, conversation, imported, deleted, erased, flow, started_at, seq, turn, recorded_at,
           actor, fill,
           fill ->> 'key' AS key,
           lag(fill) OVER field AS previous,
           fill ->> 'status' IN ('candidate', 'confirmed') AS has_value,
           lag(fill ->> 'status', 1, 'unknown') OVER field IN ('candidate', 'confirmed') AS had_value
    FROM reporting_parts.steps
    CROSS JOIN LATERAL jsonb_array_elements(data -> 'fills') AS fill
    -- A filter passes through a window only if its column is in the partition.
    WINDOW field AS (PARTITION BY day, stream, session_id, conversation, fill ->> 'key' ORDER BY seq)
) AS fills;

COMMENT ON VIEW reporting.field_fills IS
'A row per change of a field, failed turns included. No rates. public_value is null for a personal field. '
'turn and seconds count from the start of the conversation. change is filled, confirmed, doubted, replaced, '
'cleared or left_empty; a personal candidate that a different value confirms reads as confirmed. '
'day is the date in the zone {zone} on which the conversation started. '
'Deleted, erased and imported conversations are included, and flagged.';

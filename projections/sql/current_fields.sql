CREATE OR REPLACE VIEW reporting.current_fields AS
SELECT DISTINCT ON (day, stream, session_id, conversation, key)
       day, stream, session_id, conversation, imported, deleted, erased,
       key, status, source, doubt, public_value, earliest, latest, seq, recorded_at,
       min(turn) FILTER (WHERE status = 'confirmed') OVER field AS turns_to_fill,
       min(seconds) FILTER (WHERE status = 'confirmed') OVER field AS seconds_to_fill,
       bool_or(change = 'filled') OVER field AS ever_had_value,
       count(*) FILTER (WHERE change IN ('replaced', 'cleared') AND previous_status = 'confirmed') OVER field
           AS corrections,
       count(*) FILTER (WHERE change IN ('replaced', 'cleared') AND previous_status = 'candidate') OVER field
           AS rejections,
       flow
FROM reporting.field_fills
WINDOW field AS (PARTITION BY day, stream, session_id, conversation, key)
ORDER BY day, stream, session_id, conversation, key, seq DESC;

COMMENT ON VIEW reporting.current_fields IS
'A row per conversation and field that was ever written, with its last change. No rates. turns_to_fill and '
'seconds_to_fill run from the start of the conversation to the first confirmation. corrections counts the '
'confirmed values that were replaced or cleared, and rejections the candidates. '
'day is the date in the zone {zone} on which the conversation started. '
'Deleted and erased conversations are included as they stood when they ended, and imported ones too; all flagged.';

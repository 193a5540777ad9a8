-- A view can gain columns only at its end: add a new public field there.
CREATE OR REPLACE VIEW reporting.claims AS
SELECT day, stream, session_id, conversation, imported, deleted, erased, started_at,
       (fills #>> '{ywrysw,value}')::boolean AS ywrysw,
       (fills #>> '{ywfjdc,value}')::boolean AS ywfjdc,
       (fills #>> '{jdcsl,value}')::integer AS jdcsl,
       (fills #>> '{sgfssj,value}')::timestamptz AS sgfssj,
       (fills #>> '{sgfssj,earliest}')::timestamptz AS sgfssj_earliest,
       (fills #>> '{sgfssj,latest}')::timestamptz AS sgfssj_latest,
       (fills #>> '{sfsgxc,value}')::boolean AS sfsgxc,
       (fills #>> '{ywmtc,value}')::boolean AS ywmtc,
       fills #>> '{hpzl1,value}' AS hpzl1,
       fills #>> '{hpzl2,value}' AS hpzl2
FROM (
    SELECT day, stream, session_id, conversation, imported, deleted, erased, started_at,
           -- Of equal keys a jsonb object keeps the last, so a later doubt hides an earlier confirmation.
           jsonb_object_agg(fill ->> 'key', CASE WHEN fill ->> 'status' = 'confirmed' THEN fill END ORDER BY seq)
               FILTER (WHERE fill IS NOT NULL) AS fills
    FROM reporting_parts.steps
    LEFT JOIN LATERAL jsonb_array_elements(data -> 'fills') AS fill ON true
    GROUP BY day, stream, session_id, conversation, imported, deleted, erased, started_at
) AS confirmed;

COMMENT ON VIEW reporting.claims IS
'A row per conversation, with a typed column for each public field, null unless it is confirmed. No rates. '
'day is the date in the zone {zone} on which the conversation started. '
'Deleted and erased conversations are included as they stood when they ended, and imported ones too; all flagged.';

CREATE OR REPLACE VIEW reporting.claims AS
SELECT day, stream, session_id, conversation, imported, deleted, erased, started_at,
       (flags ->> 'ywrysw')::boolean AS ywrysw,
       (flags ->> 'ywfjdc')::boolean AS ywfjdc,
       CASE WHEN fields ->> 'jdcsl' ~ '^[0-9]{1,9}$' THEN (fields ->> 'jdcsl')::integer END AS jdcsl,
       (times #>> '{sgfssj,value}')::timestamptz AS sgfssj,
       (times #>> '{sgfssj,earliest}')::timestamptz AS sgfssj_earliest,
       (times #>> '{sgfssj,latest}')::timestamptz AS sgfssj_latest,
       (flags ->> 'sfsgxc')::boolean AS sfsgxc,
       (flags ->> 'ywmtc')::boolean AS ywmtc,
       fields ->> 'hpzl1' AS hpzl1,
       fields ->> 'hpzl2' AS hpzl2,
       flow,
       coalesce(jsonb_strip_nulls(fields), '{}') AS fields,
       (
           SELECT coalesce(jsonb_object_agg(tag.key, tag.value ORDER BY e.seq), '{}')
           FROM events AS e CROSS JOIN LATERAL jsonb_each(e.data -> 'tags') AS tag
           WHERE e.stream = confirmed.stream AND e.seq BETWEEN first_seq AND last_seq
       ) AS tags
FROM (
    -- Of equal keys a jsonb object keeps the last, so a later doubt hides an earlier confirmation.
    -- Values are sorted by type, since another flow may give one of the accident's keys another type.
    SELECT day, stream, session_id, conversation, imported, deleted, erased, flow, started_at,
           jsonb_object_agg(key, fill -> 'value' ORDER BY seq) FILTER (WHERE key IS NOT NULL) AS fields,
           jsonb_object_agg(key, CASE WHEN jsonb_typeof(fill -> 'value') = 'boolean' THEN fill -> 'value' END
                            ORDER BY seq) FILTER (WHERE key IS NOT NULL) AS flags,
           jsonb_object_agg(key, CASE WHEN fill ? 'earliest' THEN fill END ORDER BY seq)
               FILTER (WHERE key = 'sgfssj') AS times,
           min(seq) AS first_seq, min(last_seq) AS last_seq
    FROM reporting_parts.steps
    LEFT JOIN LATERAL (
        SELECT written ->> 'key' AS key, CASE WHEN written ->> 'status' = 'confirmed' THEN written END AS fill
        FROM jsonb_array_elements(data -> 'fills') AS written
    ) AS fills ON true
    GROUP BY day, stream, session_id, conversation, imported, deleted, erased, flow, started_at
) AS confirmed;

COMMENT ON VIEW reporting.claims IS
'A row per conversation. fields holds the confirmed public values of any flow, and each public field of the '
'accident also has a typed column, null unless it is confirmed. tags is as in sessions. No rates. '
'day is the date in the zone {zone} on which the conversation started. '
'Deleted and erased conversations are included as they stood when they ended, and imported ones too; all flagged.';

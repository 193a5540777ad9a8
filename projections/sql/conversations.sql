-- The spine of the reports. A filter on `day` reaches the index events_by_day, one on `stream` the primary key,
-- and every other event is then fetched by its stream. On Citus all of that happens on the shards.
CREATE OR REPLACE VIEW reporting_parts.conversations AS
SELECT (started.recorded_at AT TIME ZONE '{zone}')::date AS day,
       started.stream,
       substr(started.stream, length('session/') + 1) AS session_id,
       (started.data ->> 'conversation')::integer AS conversation,
       -- Stored JSON leaves out its defaults, so a flag that is present is true.
       started.data ? 'imported' AS imported,
       coalesce(ending.deleted_at = ending.seq, false) AS deleted,
       ending.erased,
       started.recorded_at AS started_at,
       started.seq AS first_seq,
       -- Up to the next conversation, since an advisor may correct fields after a delete.
       coalesce(ending.next_start - 1, 2147483647) AS last_seq,
       coalesce(started.data ->> 'flow', 'accident') AS flow,
       started.data ->> 'flowDigest' AS flow_digest,
       ending.seq IS NULL
           AND greatest(ending.heard_at, started.recorded_at) > now() - interval '30 minutes' AS is_active
FROM events AS started
CROSS JOIN LATERAL (
    -- A delete ends one conversation. An erasure reaches back to all before it, or to those that it names.
    SELECT min(later.seq) FILTER (WHERE later.type NOT IN ('message_received', 'fields_set')) AS seq,
           max(later.recorded_at) FILTER (WHERE later.type IN ('message_received', 'fields_set')) AS heard_at,
           min(later.seq) FILTER (WHERE later.type = 'conversation_deleted') AS deleted_at,
           min(later.seq) FILTER (WHERE later.type = 'conversation_started') AS next_start,
           count(*) FILTER (WHERE later.type IN ('session_erased', 'conversations_erased')) > 0 AS erased
    FROM events AS later
    WHERE later.stream = started.stream
      AND later.seq > started.seq
      AND (later.type IN ('conversation_started', 'conversation_deleted', 'session_erased', 'message_received',
                          'fields_set')
           OR later.type = 'conversations_erased' AND later.data -> 'conversations' @> (started.data -> 'conversation'))
) AS ending
WHERE started.type = 'conversation_started';

COMMENT ON VIEW reporting_parts.conversations IS
'Internal. A row per conversation, with the range of seq that it covers.';

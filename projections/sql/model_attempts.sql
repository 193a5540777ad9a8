-- Any event may carry attempts, in a stream of any kind.
CREATE OR REPLACE VIEW reporting.model_attempts AS
SELECT (e.recorded_at AT TIME ZONE '{zone}')::date AS day,
       e.stream,
       CASE WHEN split_part(e.stream, '/', 1) IN ('session', 'drafts') THEN split_part(e.stream, '/', 2) END
           AS session_id,
       latest.conversation,
       regexp_replace(e.stream, '/', '~') || '~' || (e.data ->> 'run') AS run_id,
       e.seq,
       place::integer AS attempt,
       e.recorded_at,
       call ->> 'purpose' AS purpose,
       call ->> 'prompt' AS prompt,
       call ->> 'model' AS model,
       coalesce(call ->> 'status', 'accepted') AS status,
       call ? 'repair' AS repair,
       -- They are plain codes, so their JSON array differs from an array literal only in its brackets.
       translate(coalesce(call ->> 'violations', '[]'), '[]', '{}')::text[] AS violations,
       (call ->> 'ms')::integer AS ms,
       (call ->> 'promptTokens')::integer AS prompt_tokens,
       (call ->> 'completionTokens')::integer AS completion_tokens,
       latest.flow
FROM events AS e
-- A subquery in the select list would run for each attempt, at a cost that sets off the JIT compiler.
LEFT JOIN LATERAL (
    SELECT max((started.data ->> 'conversation')::integer) AS conversation,
           (array_agg(coalesce(started.data ->> 'flow', 'accident') ORDER BY started.seq DESC))[1] AS flow
    FROM events AS started
    WHERE started.stream = e.stream AND started.seq < e.seq AND started.type = 'conversation_started'
) AS latest ON true
CROSS JOIN LATERAL jsonb_array_elements(e.data -> 'attempts') WITH ORDINALITY AS attempts (call, place)
WHERE e.data ? 'attempts';

COMMENT ON VIEW reporting.model_attempts IS
'A row per request sent to a model, retries and repairs included, from streams of every kind. No rates. prompt '
'is a name and version. Tokens are null where the server gave none, conversation and flow outside a session. '
'day is the date in the zone {zone} on which the attempt was recorded. '
'The attempts of deleted, erased and imported conversations are included: they were made, and paid for.';

-- A run is found from the event that closed it, which the index of days covers whenever a model was called.
CREATE OR REPLACE VIEW reporting.drafts AS
SELECT (closed.recorded_at AT TIME ZONE '{zone}')::date AS day,
       split_part(closed.stream, '/', 2) AS session_id,
       (asked.data ->> 'conversation')::integer AS conversation,
       regexp_replace(closed.stream, '/', '~') || '~' || (closed.data ->> 'run') AS run_id,
       asked.recorded_at AS requested_at,
       asked.actor AS advisor,
       closed.data ->> 'scenario' AS scenario,
       asked.data ? 'scenario' AS scenario_named,
       asked.data ->> 'modifier' AS modifier,
       CASE closed.type WHEN 'drafts_written' THEN 'completed' ELSE 'failed' END AS status,
       closed.data ->> 'failure' AS failure,
       jsonb_array_length(closed.data -> 'attempts') AS model_calls,
       closed.data -> 'attempts' @> '[{"repair": true}]' AS repaired,
       (choice.data ->> 'index')::integer AS chosen_index,
       choice.data ? 'edited' AS edited
FROM events AS closed
JOIN events AS asked
    ON asked.stream = closed.stream AND asked.type = 'drafts_requested' AND asked.data -> 'run' = closed.data -> 'run'
LEFT JOIN LATERAL (
    SELECT data FROM events
    WHERE stream = closed.stream AND type = 'draft_chosen' AND data -> 'run' = closed.data -> 'run'
    ORDER BY seq DESC LIMIT 1
) AS choice ON true
WHERE closed.type IN ('drafts_written', 'drafts_failed') AND closed.data ? 'attempts';

COMMENT ON VIEW reporting.drafts IS
'A row per run of drafts that called a model, with the advisor''s latest choice from it. No rates. chosen_index '
'counts from 0, and it and edited are null until a draft is chosen. '
'day is the date in the zone {zone} on which the run ended. '
'Runs for deleted, erased and imported conversations are included.';

CREATE OR REPLACE VIEW reporting.prompt_versions AS
SELECT day, purpose, prompt, model,
       count(DISTINCT run_id) AS runs,
       count(DISTINCT run_id) FILTER (WHERE repair) AS repaired,
       round(count(DISTINCT run_id) FILTER (WHERE repair)::numeric / count(DISTINCT run_id), 4)::float8
           AS repair_rate,
       count(*) AS attempts,
       count(*) FILTER (WHERE status = 'rejected') AS rejected,
       count(*) FILTER (WHERE status = 'failed') AS failed,
       percentile_disc(0.5) WITHIN GROUP (ORDER BY ms) AS median_ms,
       percentile_disc(0.95) WITHIN GROUP (ORDER BY ms) AS p95_ms,
       sum(prompt_tokens) AS prompt_tokens,
       sum(completion_tokens) AS completion_tokens
FROM reporting.model_attempts
GROUP BY day, purpose, prompt, model;

COMMENT ON VIEW reporting.prompt_versions IS
'A row per day, prompt version and model. repair_rate is the runs that sent this prompt again for a repair, over '
'the runs that sent it. Latency is of single attempts, failed ones included. '
'day is the date in the zone {zone} on which the attempt was recorded. '
'The attempts of deleted, erased and imported conversations count.';

CREATE OR REPLACE VIEW reporting.report_costs AS
SELECT day, flow,
       count(*) AS conversations,
       count(*) FILTER (WHERE outcome = 'finished') AS finished,
       round(avg(model_attempts) FILTER (WHERE outcome = 'finished'), 2)::float8 AS calls_per_report,
       round(avg(coalesce(prompt_tokens, 0)) FILTER (WHERE outcome = 'finished'), 2)::float8
           AS prompt_tokens_per_report,
       round(avg(coalesce(completion_tokens, 0)) FILTER (WHERE outcome = 'finished'), 2)::float8
           AS completion_tokens_per_report,
       sum(model_attempts)::bigint AS calls,
       sum(prompt_tokens)::bigint AS prompt_tokens,
       sum(completion_tokens)::bigint AS completion_tokens
FROM reporting.sessions
WHERE NOT imported
GROUP BY day, flow;

COMMENT ON VIEW reporting.report_costs IS
'A row per day and flow. The figures per report are means over the conversations that stand finished, of their own '
'model calls, retries and repairs included; tokens that a server did not count are 0 there. calls and the token '
'totals are of all conversations, finished or not. Advisors'' drafts are not counted. '
'day is the date in the zone {zone} on which the conversation started. '
'Deleted and erased conversations count as they stood when they ended. Imported ones are left out.';

CREATE OR REPLACE VIEW reporting.stage_funnel AS
SELECT day, stage, conversations, reached,
       round(reached::numeric / conversations, 4)::float8 AS reach_rate,
       passed_through, handed_off, dropped_out,
       round(dropped_out::numeric / reached, 4)::float8 AS drop_out_rate,
       flow, talking
FROM (
    SELECT day, flow, stage,
           -- Every conversation reaches the first stage.
           max(count(*)) OVER (PARTITION BY day, flow) AS conversations,
           count(*) AS reached,
           count(*) FILTER (WHERE passed_through) AS passed_through,
           count(*) FILTER (WHERE handed_off) AS handed_off,
           count(*) FILTER (WHERE dropped_out) AS dropped_out,
           count(*) FILTER (WHERE talking) AS talking
    FROM reporting.stage_visits
    WHERE NOT imported
    GROUP BY day, flow, stage
) AS counts;

COMMENT ON VIEW reporting.stage_funnel IS
'A row per day, flow and stage that was reached, counting conversations. reach_rate is reached over all the '
'flow''s conversations of the day. drop_out_rate is dropped_out over reached, and leaves out the callers '
'who are still talking there. handed_off counts those that a hand-off took from this stage. '
'day is the date in the zone {zone} on which the conversation started. '
'Deleted and erased conversations count as they stood when they ended. Imported ones are left out.';

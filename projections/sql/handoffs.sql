CREATE OR REPLACE VIEW reporting.handoffs AS
SELECT day, stage, reason, conversations, handed_off,
       round(handed_off::numeric / conversations, 4)::float8 AS handoff_rate,
       flow
FROM (
    SELECT day, flow, outcome, stage, reason,
           (sum(count(*)) OVER (PARTITION BY day, flow))::bigint AS conversations,
           count(*) AS handed_off
    FROM reporting.sessions
    WHERE NOT imported
    GROUP BY day, flow, outcome, stage, reason
) AS counts
WHERE outcome = 'handed_off';

COMMENT ON VIEW reporting.handoffs IS
'A row per day, flow, hand-off stage and reason. A conversation counts once, where it stands: not at all if the caller '
'came back after a silence. handoff_rate is handed_off over all the flow''s conversations of the day. '
'day is the date in the zone {zone} on which the conversation started. '
'Deleted and erased conversations count as they stood when they ended. Imported ones are left out.';

CREATE OR REPLACE VIEW reporting.flow_versions AS
SELECT day, flow, flow_digest, count(*) AS conversations
FROM reporting_parts.conversations
WHERE NOT imported
GROUP BY day, flow, flow_digest;

COMMENT ON VIEW reporting.flow_versions IS
'A row per day and version of a flow, with the conversations that began under it. No rates. flow_digest is null '
'for a conversation that pinned no version. day is the date in the zone {zone} on which the conversation started. '
'Deleted and erased conversations count. Imported ones are left out.';

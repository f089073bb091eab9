import { isDeepStrictEqual } from 'node:util';
import { tally } from '../../kit/index.ts';

export const LOGGED = {
  events: 'sequence id hash type subjectId',
  decisions: 'sequence id outcome toolName agent { id } approval { id }',
};

async function readLog(admin, log) {
  const query = `query($after: String) {
    ${log}(first: 100, after: $after) { nodes { ${LOGGED[log]} } pageInfo { hasNextPage endCursor } } }`;
  const entries = [];
  for (let pageInfo = { hasNextPage: true, endCursor: null }; pageInfo.hasNextPage; ) {
    const page = await admin.run(query, { after: pageInfo.endCursor });
    entries.push(...page.nodes);
    pageInfo = page.pageInfo;
  }
  return entries.reverse();
}

export const readLogs = async (admin) => ({
  events: await readLog(admin, 'events'),
  decisions: await readLog(admin, 'decisions'),
  intact: (await admin.run('{ verifyAuditLog { intact } }')).intact,
});

/** Each way in which what the clients saw, and what the logs now hold, breaks a promise of docs/architecture.md. */
export function* violations({ calls, stops, changes, approved, limits, streamed }, logs) {
  const broken = (promise, evidence) => ({ promise, evidence });
  const allowed = calls.filter(({ decision }) => decision?.outcome === 'ALLOW');
  const logged = new Map(logs.decisions.map((decision) => [decision.id, decision]));
  const allowedInLog = logs.decisions.filter(({ outcome }) => outcome === 'ALLOW');

  for (const stop of stops) {
    const within = (call) => stop.returned < call.sent && call.answered < stop.liftSent && stop.covers(call);
    for (const call of allowed.filter(within)) yield broken('A stop is a stop', { stop, call });
  }

  for (const call of calls.filter(({ decision }) => decision)) {
    const record = logged.get(call.decision.id);
    if (call.foreign ? record : record && record.agent.id !== call.agentId) yield broken('Tenants are sealed', call);
    if (!call.foreign && !isDeepStrictEqual(record, call.decision)) yield broken('No answer without a record', call);
  }
  const subjects = new Set(logs.events.map(({ subjectId }) => subjectId));
  for (const id of changes) if (!subjects.has(id)) yield broken('No answer without a record', id);

  for (const call of allowed) if (call.tool === 'unknown') yield broken('Doubt refuses', call);

  for (const { agentId, tool, max } of limits) {
    const { length } = allowedInLog.filter(({ agent, toolName }) => agent.id === agentId && toolName === tool);
    if (length !== max) yield broken('Counts are exact', { agentId, max, admitted: length });
  }
  const refunds = allowedInLog.filter(({ toolName }) => toolName === 'refund');
  for (const [id, uses] of Object.entries(tally(refunds.map(({ approval }) => approval?.id)))) {
    if (uses > 1 || !approved.has(id)) yield broken('Counts are exact', { approval: id, uses });
  }

  if (!logs.intact) yield broken('History is immutable', 'A chain does not verify.');

  for (const [log, entries] of Object.entries(streamed)) {
    const wrong = logs[log].find((entry, i) => entry.sequence !== i + 1 || !isDeepStrictEqual(entry, entries[i]));
    if (wrong || entries.length !== logs[log].length) yield broken('Streams have no gaps', { log, wrong });
  }
}

import { CheckreinError, request } from '../client/request.ts';
import { personConnection } from './connection.ts';
import { follow } from './follow.ts';
import { type Format, show } from './output.ts';
import { byWhom, INTERVENTION, type Intervention } from './words.ts';

interface Decision {
  type: 'Decision';
  createdAt: string;
  outcome: string;
  wouldHaveBeen: string | null;
  agent: { handle: string };
  toolName: string;
  reasons: { code: string }[];
  unenforcedReasons: { code: string }[];
  approval: { id: string } | null;
}

type Entry = (Decision | (Intervention & { type: 'Intervention' })) & { cursor: string };

type Latest = { nodes: { cursor: string }[] };

/** Where the logs end now. Starting from there, even a connection lost before the first entry misses nothing. */
const START = `query($id: ID!, $one: Boolean!) {
  decisions(first: 1) { nodes { cursor } }
  events(first: 1) { nodes { cursor } }
  agent(id: $id) @include(if: $one) { id }
}`;

const DECISIONS = `subscription($after: String, $agentId: ID) {
  entry: decisions(after: $after, agentId: $agentId) {
    type: __typename id cursor createdAt outcome wouldHaveBeen agent { id handle } toolName
    reasons { code message } unenforcedReasons { code } approval { id }
  }
}`;

const INTERVENTIONS = `subscription($after: String) {
  entry: interventions(after: $after) { type: __typename cursor ${INTERVENTION} agent { id } }
}`;

function describe(entry: Entry) {
  const time = new Date(entry.createdAt).toTimeString().slice(0, 8);
  if (entry.type === 'Intervention') {
    return `${time}  ${entry.action.padEnd(10)}  ${entry.agent?.handle ?? 'every agent'}  ${byWhom(entry)}`;
  }
  const { outcome, agent, toolName, reasons, approval, wouldHaveBeen } = entry;
  const waiver = entry.unenforcedReasons.length > 0 ? 'flow policy not enforced' : 'on trial';
  const notes = [
    ...reasons.map(({ code }) => code),
    approval?.id,
    wouldHaveBeen && `(${waiver}, else ${wouldHaveBeen})`,
  ];
  return [time, outcome.padEnd(10), agent.handle, toolName, ...notes.filter(Boolean)].join('  ');
}

export async function tail({ agent: wanted, ...format }: Format & { agent?: string }) {
  const connection = personConnection();
  const { decisions, events, agent } = await request<{
    decisions: Latest;
    events: Latest;
    agent?: { id: string } | null;
  }>(connection, START, { id: wanted ?? '', one: wanted !== undefined });
  if (agent === null) throw new CheckreinError('NOT_FOUND', `There is no agent ${JSON.stringify(wanted)}.`);
  const end = ({ nodes }: Latest) => nodes[0]?.cursor ?? '0';
  const streams = [
    { query: DECISIONS, variables: { after: end(decisions), agentId: agent?.id } },
    { query: INTERVENTIONS, variables: { after: end(events) } },
  ];
  await follow<Entry & { agent: { id: string } | null }>(connection, streams, (entry) => {
    // A pause on every agent concerns this one too.
    if (!agent || !entry.agent || entry.agent.id === agent.id) show(format, entry, () => [describe(entry)]);
  });
}

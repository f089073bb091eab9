import { type Connection, endpointOf, request } from '../client/request.ts';
import { personConnection } from './connection.ts';
import { type Format, show } from './output.ts';
import { inChunks, PAGE_SIZE, type Page, page, readAll, readEach, readOn } from './pages.ts';
import { ago, byWhom, counted, INTERVENTION, type Intervention } from './words.ts';

interface Receipt {
  agent: { handle: string };
  confirmedAt: string | null;
}

interface Call {
  id: string;
  agent: { handle: string };
  toolName: string;
  createdAt: string;
}

interface Stop extends Intervention {
  receipts: Page<Receipt>;
  unfinishedCalls: Page<Call>;
}

interface Overview {
  viewer: { organization: { name: string } };
  pauseAll: { paused: boolean; intervention: Stop | null };
  active: { totalCount: number };
  approvals: { totalCount: number };
}

const LISTS = {
  receipts: page('agent { handle } confirmedAt'),
  unfinishedCalls: page('id agent { handle } toolName createdAt'),
};

const STOP = `${INTERVENTION} receipts ${LISTS.receipts} unfinishedCalls ${LISTS.unfinishedCalls}`;

const OVERVIEW = `{
  viewer { organization { name } }
  pauseAll { paused intervention { ${STOP} } }
  active: agents(first: 1, status: ACTIVE) { totalCount }
  approvals(first: 1, status: PENDING) { totalCount }
}`;

const STOPPED = `query($after: String, $status: AgentStatus) {
  list: agents(first: ${PAGE_SIZE}, after: $after, status: $status) ${page('id')}
}`;

/** People are shown this many names or calls of one stop. */
const MOST_SHOWN = 20;

/** As many as the server's limit on fields lets one query hold. */
const STOPS_AT_ONCE = 20;

/** From the log, since an agent's `control` hides its own pause behind a pause on every agent. */
async function ownStops(connection: Connection, status: 'PAUSED' | 'KILLED') {
  const agents = await readAll<{ id: string }>(connection, STOPPED, { status });
  const action = status === 'PAUSED' ? 'PAUSE' : 'KILL';
  const stops: Stop[] = [];
  for (const chunk of inChunks(agents, STOPS_AT_ONCE)) {
    const found = await readEach<{ nodes: Stop[] }>(
      connection,
      chunk,
      (id) => `interventions(agentId: ${id}, action: ${action}, first: 1) { nodes { ${STOP} } }`,
    );
    stops.push(...found.flatMap(({ nodes }) => nodes));
  }
  return stops;
}

async function complete(connection: Connection, { receipts, unfinishedCalls, ...stop }: Stop) {
  const more =
    <Node>(list: keyof typeof LISTS) =>
    async (after: string) => {
      const query = `query($id: ID!, $after: String) {
        node(id: $id) { ... on Intervention { list: ${list}(first: ${PAGE_SIZE}, after: $after) ${LISTS[list]} } }
      }`;
      return (await request<{ node: { list: Page<Node> } }>(connection, query, { id: stop.id, after })).node.list;
    };
  const all = await readOn(receipts, more<Receipt>('receipts'));
  const handles = (confirmed: boolean) =>
    all.filter(({ confirmedAt }) => Boolean(confirmedAt) === confirmed).map(({ agent }) => agent.handle);
  return {
    ...stop,
    confirmed: handles(true),
    unconfirmed: handles(false),
    unfinishedCalls: await readOn(unfinishedCalls, more<Call>('unfinishedCalls')),
  };
}

function some(label: string, items: readonly string[]) {
  if (items.length === 0) return [];
  const rest = items.length > MOST_SHOWN ? ` and ${items.length - MOST_SHOWN} more (--json lists all)` : '';
  return [`  ${label} (${items.length}): ${items.slice(0, MOST_SHOWN).join(', ')}${rest}`];
}

const describe = (stop: Awaited<ReturnType<typeof complete>>) => [
  '',
  `${stop.agent?.handle ?? 'Every agent'} was ${stop.action === 'KILL' ? 'killed' : 'paused'} ${ago(stop.createdAt)} ${byWhom(stop)}`,
  ...some('Confirmed', stop.confirmed),
  ...some('Not confirmed', stop.unconfirmed),
  ...some(
    'Allowed calls with no result yet',
    stop.unfinishedCalls.map(({ agent, toolName, createdAt }) => `${agent.handle} ${toolName} ${ago(createdAt)}`),
  ),
];

export async function status(format: Format) {
  const connection = personConnection();
  const [{ viewer, pauseAll, active, approvals }, paused, killed] = await Promise.all([
    request<Overview>(connection, OVERVIEW),
    ownStops(connection, 'PAUSED'),
    ownStops(connection, 'KILLED'),
  ]);
  const inForce = [...(pauseAll.paused && pauseAll.intervention ? [pauseAll.intervention] : []), ...killed, ...paused];
  const stops = await Promise.all(inForce.map((stop) => complete(connection, stop)));
  const state = {
    url: endpointOf(connection.url).origin,
    organization: viewer.organization.name,
    allPaused: pauseAll.paused,
    agents: { active: active.totalCount, paused: paused.length, killed: killed.length },
    pendingApprovals: approvals.totalCount,
    stops,
  };
  show(format, state, () => [
    `${state.organization} at ${state.url}`,
    `Agents: ${active.totalCount} ${state.allPaused ? 'under the pause on every agent' : 'active'}, ${paused.length} paused, ${killed.length} killed`,
    `Waiting for a person: ${counted(state.pendingApprovals, 'call')}`,
    ...(stops.length > 0 ? stops.flatMap(describe) : ['No stop is in force.']),
  ]);
}

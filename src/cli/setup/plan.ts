import { isDeepStrictEqual } from 'node:util';
import { type Connection, request } from '../../client/request.ts';
import { inChunks, PAGE_SIZE, page, readAll } from '../pages.ts';
import type { Fault, Fleet } from './file.ts';

interface Agent {
  id: string;
  handle: string;
  name: string;
  tier: string;
  status: string;
}

interface Tool {
  name: string;
  description: string | null;
  recipientArguments: string[];
  workflow: { key: string } | null;
}

export interface Change {
  action: 'create' | 'update';
  kind: 'agent' | 'tool';
  name: string;
  set: Record<string, unknown>;
}

/** One request, with what it changes and the scopes that it needs. */
interface Step {
  changes: Change[];
  scopes: string[];
  query: string;
  variables: object;
}

const TOOLS_AT_ONCE = 500;
const NOTE = 'note: "checkrein setup"';

const REGISTER = `mutation($tools: [ToolInput!]!) { registerTools(tools: $tools, ${NOTE}) { id } }`;
const CREATE = 'mutation($input: CreateAgentInput!) { createAgent(input: $input) { key { secret } } }';
const RENAME = 'mutation($id: ID!, $name: String) { updateAgent(agentId: $id, input: { name: $name }) { id } }';
const SET_TIER = `mutation($id: ID!, $tier: AutonomyTier!) { setAgentTier(agentId: $id, tier: $tier, ${NOTE}) { id } }`;

export async function readServer(connection: Connection) {
  const list = (field: string, fields: string) =>
    `query($after: String) { list: ${field}(first: ${PAGE_SIZE}, after: $after) ${page(fields)} }`;
  const [{ viewer, workflows }, agents, tools] = await Promise.all([
    request<{ viewer: { scopes: string[] }; workflows: { key: string }[] }>(
      connection,
      '{ viewer { scopes } workflows { key } }',
    ),
    readAll<Agent>(connection, list('agents', 'id handle name tier status')),
    readAll<Tool>(connection, list('tools', 'name description recipientArguments workflow { key }')),
  ]);
  return {
    scopes: viewer.scopes,
    workflows: workflows.map(({ key }) => key),
    agents: new Map(agents.map((agent) => [agent.handle.toLowerCase(), agent])),
    tools: new Map(tools.map((tool) => [tool.name, { ...tool, workflow: tool.workflow?.key }])),
  };
}

type Server = Awaited<ReturnType<typeof readServer>>;

/** What the server would refuse halfway through. */
export function* conflicts(fleet: Fleet, server: Server): Generator<Fault> {
  const seen = new Set<string>();
  for (const handle of fleet.agents.keys()) {
    const path = ['agents', handle];
    const folded = handle.toLowerCase();
    if (seen.has(folded)) yield { path, message: 'is listed twice; letter case does not tell handles apart' };
    if (server.agents.get(folded)?.status === 'RETIRED') yield { path, message: 'is retired, and cannot come back' };
    seen.add(folded);
  }
  for (const [name, { workflow }] of fleet.tools) {
    if (server.workflows.includes(workflow)) continue;
    const message = `there is no workflow ${JSON.stringify(workflow)}; there are ${server.workflows.join(', ')}`;
    yield { path: ['tools', name, 'workflow'], message };
  }
}

/** What the file leaves out stays as it is. */
const differing = (wanted: object, current: Record<string, unknown> = {}) =>
  Object.fromEntries(
    Object.entries(wanted).filter(([key, value]) => value !== undefined && !isDeepStrictEqual(value, current[key])),
  );

export function* plan(fleet: Fleet, server: Server): Generator<Step> {
  const tools = [...fleet.tools].flatMap(([name, { recipient_arguments, ...rest }]) => {
    const current = server.tools.get(name);
    const set = differing({ ...rest, recipientArguments: recipient_arguments }, current);
    const change: Change = { action: current ? 'update' : 'create', kind: 'tool', name, set };
    return Object.keys(set).length > 0 ? { change, input: { name, workflow: rest.workflow, ...set } } : [];
  });
  for (const chunk of inChunks(tools, TOOLS_AT_ONCE)) {
    const variables = { tools: chunk.map(({ input }) => input) };
    yield { changes: chunk.map(({ change }) => change), scopes: ['permissions:update'], query: REGISTER, variables };
  }

  for (const [handle, wanted] of fleet.agents) {
    const current = server.agents.get(handle.toLowerCase());
    const step = (set: Change['set'], query: string, variables: object, ...scopes: string[]): Step => ({
      changes: [{ action: current ? 'update' : 'create', kind: 'agent', name: handle, set }],
      scopes,
      query,
      variables,
    });
    if (!current) {
      const forTier = wanted.tier ? ['permissions:update'] : [];
      yield step(wanted, CREATE, { input: { handle, ...wanted } }, 'agents:update', ...forTier);
      continue;
    }
    const { id } = current;
    const { name, tier } = differing(wanted, { ...current });
    if (name) yield step({ name }, RENAME, { id, name }, 'agents:update');
    if (tier) yield step({ tier }, SET_TIER, { id, tier }, 'permissions:update');
  }
}

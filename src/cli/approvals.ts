import { pipeline } from 'node:stream/promises';
import type { Connection } from '../client/request.ts';
import { personConnection } from './connection.ts';
import { asText, type Format, safe } from './output.ts';
import { inChunks, PAGE_SIZE, page, readAll, readEach } from './pages.ts';
import { ago, within } from './words.ts';

interface Approval {
  id: string;
  agent: { handle: string };
  toolName: string;
  reasons: { code: string; message: string }[];
  argumentsText: string;
  createdAt: string;
  expiresAt: string;
}

const PENDING = `query($after: String, $agentId: ID) {
  list: approvals(first: ${PAGE_SIZE}, after: $after, status: PENDING, agentId: $agentId) ${page('id')}
}`;

const FIELDS = 'status id agent { id handle } toolName reasons { code message } argumentsText createdAt expiresAt';

/** One call's arguments can take a megabyte. */
const CALLS_AT_ONCE = 10;

async function* oldestFirst(connection: Connection, agentId: string | undefined) {
  const pending = await readAll<{ id: string }>(connection, PENDING, { agentId });
  for (const chunk of inChunks(pending.reverse(), CALLS_AT_ONCE)) {
    const found = await readEach<Approval & { status: string }>(
      connection,
      chunk,
      (id) => `node(id: ${id}) { ... on Approval { ${FIELDS} } }`,
    );
    for (const { status, ...approval } of found) if (status === 'PENDING') yield approval;
  }
}

/** Nothing is cut short, and the arguments are indented, so that they cannot pass for another approval. */
const describe = ({ id, agent, toolName, reasons, argumentsText, createdAt, expiresAt }: Approval) => [
  `${id}  ${agent.handle} wants to call ${toolName}`,
  `  Asked ${ago(createdAt)}, expires ${within(expiresAt)}`,
  ...reasons.map(({ code, message }) => `  Held (${code}): ${message}`),
  ...argumentsText.split('\n').map((line) => `  | ${line}`),
  '',
];

async function* forPeople(pending: AsyncIterable<Approval>) {
  let last = 'No call waits for a person.';
  for await (const approval of pending) {
    yield asText(describe(approval));
    last = 'Answer with `checkrein approve ID` or `checkrein reject ID`.';
  }
  yield asText([last]);
}

async function* asJson(pending: AsyncIterable<Approval>) {
  let count = 0;
  for await (const { argumentsText, ...rest } of pending) {
    yield (count++ ? ',' : '[') + safe(JSON.stringify({ ...rest, arguments: JSON.parse(argumentsText) }));
  }
  yield count ? ']\n' : '[]\n';
}

export const approvals = ({ agent, json }: Format & { agent?: string }) =>
  pipeline(oldestFirst(personConnection(), agent), json ? asJson : forPeople, process.stdout, { end: false });

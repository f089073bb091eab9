import { personConnection } from './connection.ts';
import { type Format, show } from './output.ts';
import { page, readAll } from './pages.ts';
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

// Small pages, since one call's arguments can take a megabyte.
const PENDING = `query($after: String, $agentId: ID) {
  list: approvals(first: 25, after: $after, status: PENDING, agentId: $agentId)
    ${page('id agent { id handle } toolName reasons { code message } argumentsText createdAt expiresAt')}
}`;

/** Nothing is cut short, and the arguments are indented, so that they cannot pass for another approval. */
const describe = ({ id, agent, toolName, reasons, argumentsText, createdAt, expiresAt }: Approval) => [
  `${id}  ${agent.handle} wants to call ${toolName}`,
  `  Asked ${ago(createdAt)}, expires ${within(expiresAt)}`,
  ...reasons.map(({ code, message }) => `  Held (${code}): ${message}`),
  ...argumentsText.split('\n').map((line) => `  | ${line}`),
  '',
];

export async function approvals({ agent, ...format }: Format & { agent?: string }) {
  const pending = (await readAll<Approval>(personConnection(), PENDING, { agentId: agent })).reverse();
  const exact = pending.map(({ argumentsText, ...rest }) => ({ ...rest, arguments: JSON.parse(argumentsText) }));
  show(format, exact, () =>
    pending.length === 0
      ? ['No call waits for a person.']
      : [...pending.flatMap(describe), 'Answer with `checkrein approve ID` or `checkrein reject ID`.'],
  );
}

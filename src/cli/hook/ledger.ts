import { mkdirSync, readdirSync, readFileSync, statSync, unlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { keyFolder } from './protected.ts';
import { type Hook, type HookInput, parseObject, type ToolInput } from './protocol.ts';
import { attempt } from './session.ts';

const KEPT_MS = 30 * 86_400_000;

/** What one conversation has been told. Losing it only means that it is told again. */
export interface Ledger {
  /** By a policy's version id, or a memory's line. `next` is where the rest of a text in parts begins. */
  told: Record<string, { label: string; next?: number }>;
  /** Whether something did not fit. */
  behind: boolean;
  /** The agent's `contextRevision` when it was last told. */
  revision?: number;
}

const folder = () => join(keyFolder(), 'conversations');

/** A subagent shares its session's id, but not its context. */
const pathOf = ({ file = '' }: Hook, { session_id, agent_id = '' }: HookInput) =>
  join(folder(), encodeURIComponent([basename(file), session_id, agent_id].join('+')));

export function readLedger(hook: Hook, input: HookInput): Ledger {
  return { told: {}, behind: false, ...attempt(() => parseObject(readFileSync(pathOf(hook, input), 'utf8'))) };
}

function write(path: string, text: string) {
  mkdirSync(folder(), { recursive: true, mode: 0o700 });
  writeFileSync(path, text, { mode: 0o600 });
}

export const writeLedger = (hook: Hook, input: HookInput, ledger: Ledger) =>
  write(pathOf(hook, input), JSON.stringify(ledger));

const callPath = (hook: Hook, call: ToolInput) => `${pathOf(hook, call)}+${encodeURIComponent(call.tool_use_id)}`;

/** Saves the call's report a search of the log. */
export function keepDecision(hook: Hook, call: ToolInput, id: string) {
  attempt(() => write(callPath(hook, call), id));
}

export const takeDecision = (hook: Hook, call: ToolInput) =>
  attempt(() => {
    const id = readFileSync(callPath(hook, call), 'utf8');
    unlinkSync(callPath(hook, call));
    return id;
  });

/** Forgets this conversation, and whatever was written long ago. */
export function clearLedger(hook: Hook, input: HookInput) {
  attempt(() => unlinkSync(pathOf(hook, input)));
  for (const name of attempt(() => readdirSync(folder())) ?? []) {
    const path = join(folder(), name);
    attempt(() => statSync(path).mtimeMs < Date.now() - KEPT_MS && unlinkSync(path));
  }
}

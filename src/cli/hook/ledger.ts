import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { keyFolder } from './protected.ts';
import { type Hook, type HookInput, parseObject } from './protocol.ts';
import { attempt } from './session.ts';

const KEPT_MS = 30 * 86_400_000;

/** What one conversation has been told. Losing it only means that it is told again. */
export interface Ledger {
  /** By a policy's version id, or a memory's line. `next` is where the rest of a text in parts begins. */
  told: Record<string, { label: string; next?: number }>;
  /** Whether something did not fit. */
  behind: boolean;
}

const folder = () => join(keyFolder(), 'delivered');

/** A subagent shares its session's id, but not its context. */
const pathOf = ({ file = '' }: Hook, { session_id, agent_id = '' }: HookInput) =>
  join(folder(), encodeURIComponent([basename(file), session_id, agent_id].join('+')));

export function readLedger(hook: Hook, input: HookInput): Ledger {
  return { told: {}, behind: false, ...attempt(() => parseObject(readFileSync(pathOf(hook, input), 'utf8'))) };
}

export function writeLedger(hook: Hook, input: HookInput, ledger: Ledger) {
  mkdirSync(folder(), { recursive: true, mode: 0o700 });
  writeFileSync(pathOf(hook, input), JSON.stringify(ledger), { mode: 0o600 });
}

/** Forgets this conversation, and those of long ago. */
export function clearLedger(hook: Hook, input: HookInput) {
  attempt(() => rmSync(pathOf(hook, input)));
  for (const name of attempt(() => readdirSync(folder())) ?? []) {
    const path = join(folder(), name);
    attempt(() => statSync(path).mtimeMs < Date.now() - KEPT_MS && rmSync(path));
  }
}

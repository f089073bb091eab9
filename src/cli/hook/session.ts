import { readFileSync, writeFileSync } from 'node:fs';
import { type Hook, type HookInput, parseObject } from './protocol.ts';

const KEPT = 32;

/** For a cache, which does no harm when it is missing, torn or read-only. */
export function attempt<T>(work: () => T) {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** The server's id for Claude Code's session. It never changes, so the latest are kept beside the hook's file. */
export async function sessionOf({ ask, file }: Hook, { session_id }: HookInput) {
  const cache = file && `${file}.sessions`;
  const known = (cache && attempt(() => parseObject(readFileSync(cache, 'utf8')))) || {};
  const cached = known[session_id];
  if (typeof cached === 'string') return cached;

  const query = 'mutation($id: String!) { startSession(externalId: $id) { id } }';
  const { id } = (await ask<{ startSession: { id: string } }>(query, { id: session_id })).startSession;
  const latest = Object.fromEntries([...Object.entries(known), [session_id, id]].slice(-KEPT));
  if (cache) attempt(() => writeFileSync(cache, JSON.stringify(latest), { mode: 0o600 }));
  return id;
}

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { checkrein } from './index.ts';

export function folder() {
  const path = mkdtempSync(join(tmpdir(), 'checkrein-audit-'));
  onTestFinished(() => rmSync(path, { recursive: true }));
  return path;
}

export const startExport = (as, ...args) =>
  checkrein(['audit', 'export', ...args], { CHECKREIN_URL: as.url, CHECKREIN_KEY: as.key });

export async function exported(as, log, ...args) {
  const file = join(folder(), 'log.jsonl');
  const { code, stderr } = await startExport(as, log, '--output', file, ...args).exited;
  expect(code, stderr).toBe(0);
  const text = readFileSync(file, 'utf8');
  const [header, ...entries] = text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  return { file, text, header, entries, stderr };
}

/** A file of this text, or of these values as lines. */
export function saved(content) {
  const file = join(folder(), 'edited.jsonl');
  writeFileSync(file, Array.isArray(content) ? content.map((line) => JSON.stringify(line)).join('\n') : content);
  return file;
}

export const verify = (...args) => checkrein(['audit', 'verify', ...args]).exited;

export const checkMany = (agent, count) =>
  agent.run('mutation($inputs: [CheckInput!]!) { checkMany(inputs: $inputs) { id } }', {
    inputs: Array.from({ length: count }, (_, i) => ({ sessionId: agent.sessionId, tool: 'search', arguments: { i } })),
  });

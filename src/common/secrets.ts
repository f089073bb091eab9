import { type Finding, findSecrets, findSecretsInEach } from './secrets/find.ts';

export interface Screened {
  /** Masked; the very same string if nothing was masked. */
  json: string;
  /** The distinct kinds found by their form, never by a key's name. */
  secrets: readonly string[];
}

const MASK = '[masked]';
const NONE: readonly string[] = [];

/** How the name of a key that holds a secret ends. */
const SECRET_NAME = `(?:${[
  'pass[-_. ]?(?:word|wd|phrase)s?',
  'secrets?',
  '(?:api|private|secret|access)[-_. ]?keys?',
  'authorization',
  'cookies?',
  'credentials?',
  'token(?<!(?:page|next|continuation|pagination|cursor|sync|idempotency|max|stop)[-_. ]?token)',
].join('|')})`;
const SECRET_KEY = new RegExp(`${SECRET_NAME}$`, 'i');
const HAS_SECRET_KEY = new RegExp(String.raw`${SECRET_NAME}\\?"\s*:`, 'i');
const SECRET_MEMBER = new RegExp(String.raw`(${SECRET_NAME}"\s*:\s*")[^"\\]*(?:\\.[^"\\]*)*`, 'gi');

function mask(text: string, findings: readonly Finding[] = []) {
  let masked = '';
  let cursor = 0;
  for (const { kind, start, end } of findings) {
    if (start >= cursor) masked += `${text.slice(cursor, start)}[masked:${kind}]`;
    cursor = Math.max(cursor, end);
  }
  // The text may itself be JSON, such as the body of a request.
  return (masked + text.slice(cursor)).replace(SECRET_MEMBER, `$1${MASK}`);
}

/** Copies a JSON value with each string, keys included, passed through `change`, and secret keys' values masked. */
function rewrite(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === 'string') return change(value);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => rewrite(item, change));
  const copy: Record<string, unknown> = Object.create(null);
  let clashes = 1;
  for (const [key, item] of Object.entries(value)) {
    const changed = change(key);
    let name = changed;
    while (name !== key && (name in copy || Object.hasOwn(value, name))) name = `${changed} (${++clashes})`;
    const rewritten = rewrite(item, change);
    copy[name] = SECRET_KEY.test(key) ? MASK : rewritten;
  }
  return copy;
}

/** Works on decoded strings, so that no mask can cut an escape or a quote. */
async function screenClosely(json: string): Promise<Screened> {
  const value: unknown = JSON.parse(json);
  const texts: string[] = [];
  rewrite(value, (text) => {
    texts.push(text);
    return text;
  });
  const findings = await findSecretsInEach(texts);
  let next = 0;
  const masked = JSON.stringify(rewrite(value, (text) => mask(text, findings[next++])));
  const kinds = new Set(findings.flatMap((found) => found?.map(({ kind }) => kind) ?? []));
  return { json: masked === JSON.stringify(value) ? json : masked, secrets: [...kinds].sort() };
}

/** Masks the secrets in each JSON text, as `JSON.stringify` writes it. A clean batch takes one scan. */
export async function screen(jsons: readonly string[]): Promise<Screened[]> {
  const findings = await findSecretsInEach(jsons);
  const screened: Screened[] = [];
  for (const [index, json] of jsons.entries()) {
    screened.push(findings[index] || HAS_SECRET_KEY.test(json) ? await screenClosely(json) : { json, secrets: NONE });
  }
  return screened;
}

export const maskText = async (text: string): Promise<string> => mask(text, await findSecrets(text));

const LOCAL = String.raw`[\p{L}\p{N}._%+'-]`;
const LABEL = String.raw`[\p{L}\p{N}-]{1,63}`;
/** A match starts only where a run starts, so each run is read once. */
const EMAIL = new RegExp(`(?<!${LOCAL})${LOCAL}+@(?:${LABEL}\\.){1,16}${LABEL}(?:@${LOCAL}+)?`, 'gu');

/** `screen` from common/secrets.ts. */
type Screen = (jsons: readonly string[]) => Promise<{ json: string }[]>;

function withoutEmails(value: unknown): unknown {
  if (typeof value === 'string') return value.replace(EMAIL, '[redacted-email]');
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(withoutEmails);
  return Object.fromEntries(Object.entries(value).map((entry) => entry.map(withoutEmails)));
}

/** Runs a built-in sanitizer over every string of a JSON value, such as a call's arguments or a result's text. */
export async function redact(builtin: string, value: unknown, screen: Screen): Promise<unknown> {
  if (builtin === 'redact-email') return withoutEmails(value);
  if (builtin !== 'redact-secrets') throw new Error(`The built-in sanitizer "${builtin}" is not supported.`);
  const [screened] = await screen([JSON.stringify(value)]);
  return JSON.parse(screened?.json ?? '');
}

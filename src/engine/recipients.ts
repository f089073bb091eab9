import type { Arguments } from './arguments.ts';

/** No quotes, comments, `%` or `!`: mail servers can route those to another domain. */
const PLAIN_ADDRESS = /^[\w.+'-]+@[a-z\d.-]+$/i;
const NAMED_ADDRESS = /^[^@<>]*<[^@<>\s]+@[^@<>\s]+>$/;

export const isPlain = (text: string) => PLAIN_ADDRESS.test(text);

/** Spares the Kelvin sign, whose lower case is an ASCII "k" and could pass for an internal domain. */
const lowerCase = (text: string) => text.replace(/[^\u212a]+/g, (run) => run.toLowerCase());

/** What could be read as one recipient or as several counts as both, so that a limit is never undercharged. */
function addEntry(entry: string, found: Set<string>) {
  const words = NAMED_ADDRESS.test(entry) ? [entry] : entry.split(/\s+/);
  if (!words.every(isPlain)) found.add(entry);
  for (const word of words) {
    found.add(word);
    const addresses = word.split(/[^\w.+'@-]+/).filter((part) => part.includes('@'));
    if (addresses.length > 1) for (const address of addresses) found.add(address);
  }
}

function addText(text: string, found: Set<string>) {
  if (isPlain(text)) found.add(text.toLowerCase());
  else {
    for (const part of lowerCase(text).split(/[,;\r\n]/)) {
      const entry = part.trim();
      if (entry) addEntry(entry, found);
    }
  }
}

function addContents(value: unknown, found: Set<string>) {
  if (value === null || value === undefined) return;
  if (typeof value !== 'object') return addText(String(value), found);
  if (!Array.isArray(value)) for (const key of Object.keys(value)) if (key.includes('@')) addText(key, found);
  for (const item of Object.values(value)) addContents(item, found);
}

/** An object is one recipient, and unless it is one contact such as `{name, email}`, so is each thing in it. */
function addObject(object: object, found: Set<string>) {
  const json = lowerCase(JSON.stringify(object));
  found.add(json);
  if (json.split('@').length === 2 && !json.includes('[')) return;
  const contents = new Set<string>();
  addContents(object, contents);
  if (contents.size > 1) for (const recipient of contents) found.add(recipient);
}

function add(value: unknown, found: Set<string>) {
  if (Array.isArray(value)) for (const item of value) add(item, found);
  else if (typeof value === 'object' && value !== null) addObject(value, found);
  else addContents(value, found);
}

/** The distinct recipients, in lower case, under the arguments called `names`. */
export function recipientsOf(args: Arguments, names: readonly string[]): string[] {
  const found = new Set<string>();
  for (const name of names) if (Object.hasOwn(args, name)) add(args[name], found);
  return [...found];
}

/** All but the plain addresses at exactly one of `internalDomains`. */
export function externalRecipients(recipients: readonly string[], internalDomains: readonly string[]): string[] {
  const internal = new Set(internalDomains.map((domain) => domain.toLowerCase()));
  return recipients.filter(
    (recipient) => !isPlain(recipient) || !internal.has(recipient.slice(recipient.indexOf('@') + 1).toLowerCase()),
  );
}

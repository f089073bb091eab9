import type { Arguments } from '../arguments.ts';
import { type AudienceList, PUBLIC, union } from './label.ts';
import type { Directory } from './policy.ts';
import { Invalid, own, quote } from './source.ts';

/** Which placeholders a list may hold: none, `@provider:a/$arg`, or also `$arg`. */
export type Placeholders = 'none' | 'path' | 'any';

const MAX_VALUES = 100;
const MAX_ENTRY_LENGTH = 512;

const isVariable = (segment: string) => /^<[^<>]+>$/.test(segment);
const isArgument = (segment: string) => segment.startsWith('$');

/** Parts `@provider:selector`. Anything else has no provider. */
export function collectionOf(entry: string) {
  const colon = entry.indexOf(':');
  if (!entry.startsWith('@') || colon < 0) return undefined;
  return { provider: entry.slice(1, colon), selector: entry.slice(colon + 1) };
}

const segmentsOf = (entry: string) => collectionOf(entry)?.selector.split('/') ?? [];

/** The arguments that an entry takes. */
export const argumentsOf = (entry: string) => [entry, ...segmentsOf(entry)].filter(isArgument).map((s) => s.slice(1));

export function checkTemplate(template: string) {
  if (!template.split('/').every((segment) => isVariable(segment) || /^[^<>$]+$/.test(segment))) {
    throw new Invalid(`The template ${quote(template)} must be words and <variable> segments, parted by "/".`);
  }
}

/** The declared selectors that a `@provider:selector` fits; there is at least one. */
export function templatesFor(providers: Directory['providers'], entry: string) {
  const collection = collectionOf(entry);
  if (!collection) throw new Invalid(`${quote(entry.slice(1))} must be provider:selector.`);
  const provider = providers.get(collection.provider);
  if (!provider)
    throw new Invalid(`Unknown provider ${quote(collection.provider)}: [externals.audience] does not bind it.`);
  const segments = segmentsOf(entry);
  const fitting = provider.selectors.filter(({ template }) => {
    const parts = template.split('/');
    return (
      parts.length === segments.length && parts.every((p, at) => (isVariable(p) ? segments[at] : p === segments[at]))
    );
  });
  if (fitting.length === 0) throw new Invalid(`${quote(entry)} fits no template of its provider.`);
  return fitting;
}

export function checkEntry(directory: Directory, entry: string, allowed: Placeholders) {
  if (!entry || entry.length > MAX_ENTRY_LENGTH) {
    throw new Invalid(`An audience entry must have 1 to ${MAX_ENTRY_LENGTH} characters.`);
  }
  const names = argumentsOf(entry);
  if (names.includes('')) throw new Invalid(`The placeholder in ${quote(entry)} names no argument.`);
  if (names.length > 0 && (allowed === 'none' || (allowed === 'path' && isArgument(entry)))) {
    throw new Invalid(`The placeholder ${quote(entry)} is not allowed here.`);
  }
  if (collectionOf(entry)) templatesFor(directory.providers, entry);
  else if (entry.startsWith('@') && !directory.groups.has(entry)) throw new Invalid(`Unknown group ${quote(entry)}.`);
}

export function parseList(directory: Directory, entries: readonly string[], allowed: Placeholders): AudienceList {
  for (const entry of entries) {
    checkEntry(directory, entry, allowed);
    if (entries.length > 1 && (entry === PUBLIC || segmentsOf(entry).some(isArgument))) {
      throw new Invalid(`${quote(entry)} must be the only entry of its list.`);
    }
  }
  if (entries.includes('self') && entries.includes('internal')) {
    throw new Invalid('A list cannot hold both "self" and "internal".');
  }
  return union(entries);
}

function valuesOf(args: Arguments, name: string): string[] {
  const value = own(args, name);
  const values: unknown[] = Array.isArray(value) ? value : [value];
  const isSegment = (item: unknown): item is string => typeof item === 'string' && /^[^/]+$/.test(item);
  if (values.length > 0 && values.length <= MAX_VALUES && values.every(isSegment)) return values;
  throw new Invalid(
    `The argument ${quote(name)} must be a string without "/", or a list of 1 to ${MAX_VALUES} of them.`,
  );
}

/** The entries that one stands for in a call. */
export function fillEntry(directory: Directory, entry: string, args: Arguments): string[] {
  const names = argumentsOf(entry);
  if (names.length === 0) return [entry];
  const filled = isArgument(entry) ? wholeValues(args, entry.slice(1)) : fillPath(entry, names, args);
  for (const value of filled) checkEntry(directory, value, 'none');
  return filled;
}

function wholeValues(args: Arguments, name: string): string[] {
  const values = [own(args, name)].flat();
  const isString = (item: unknown) => typeof item === 'string';
  if (values.length > 0 && values.length <= MAX_VALUES && values.every(isString)) return values;
  throw new Invalid(
    `The argument ${quote(name)} is required, and must be a string or a list of 1 to ${MAX_VALUES} of them.`,
  );
}

function fillPath(entry: string, names: readonly string[], args: Arguments) {
  if (names.filter((name) => Array.isArray(own(args, name))).length > 1) {
    throw new Invalid(`Only one argument of ${quote(entry)} may be a list.`);
  }
  let paths: string[][] = [[]];
  for (const segment of segmentsOf(entry)) {
    const values = isArgument(segment) ? valuesOf(args, segment.slice(1)) : [segment];
    paths = paths.flatMap((path) => values.map((value) => [...path, value]));
  }
  return paths.map((path) => entry.slice(0, entry.indexOf(':') + 1) + path.join('/'));
}

export const fillList = (directory: Directory, list: AudienceList, args: Arguments) =>
  union(list.flatMap((entry) => fillEntry(directory, entry, args)));

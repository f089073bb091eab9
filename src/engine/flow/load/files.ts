import { parse, TomlError } from 'smol-toml';
import type { z } from 'zod';
import { present } from '../../../common/maps.ts';
import type { FlowWarning } from '../policy.ts';
import { FlowError, isTooDeep, MAX_DEPTH, quote, type SourceFile, textOf } from '../source.ts';
import { linesOf } from './lines.ts';
import { Place, type Placed } from './place.ts';
import { type Document, documentSchema, externalsSchema } from './schema.ts';

/** The files that an entry of `include` names. */
export type Include = (pattern: string) => readonly SourceFile[];

function parseToml(file: string, text: string) {
  try {
    return parse(text, { maxDepth: MAX_DEPTH });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    throw new FlowError({ file, line: error.line }, `${error.message.split('\n')[0]}.`);
  }
}

/** Says what is wrong with a value that a schema refused, and under which keys. */
export function firstIssue({ issues }: z.ZodError) {
  const issue = present(issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0]);
  const path = issue.code === 'unrecognized_keys' ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
  const name = quote(path.filter((key) => typeof key === 'string').join('.'));
  if (issue.code === 'unrecognized_keys') return { path, reason: `Unknown key ${name}.` };
  const isMissing = issue.code === 'invalid_type' && issue.message.endsWith('received undefined');
  return { path, reason: isMissing ? `${name} is required.` : `${name}: ${issue.message}.` };
}

/** Outside [policy], other hosts add keys of their own. */
export function warnOfUnknownKeys(value: object, { shape }: { shape: object }, place: Place) {
  for (const key of Object.keys(value)) {
    if (!Object.hasOwn(shape, key)) place.at(key).warn(`The key ${quote(key)} is not known here, and is ignored.`);
  }
}

function read(source: SourceFile, isRoot: boolean, warnings: FlowWarning[]): Placed<Document> {
  const text = textOf(source);
  const table = parseToml(source.path, text);
  const place = new Place(source.path, isRoot, linesOf(text), warnings);
  if (isTooDeep(table)) throw place.error(`Tables are nested more than ${MAX_DEPTH} deep.`);
  const { data: value, error } = documentSchema.safeParse(table);
  if (error) {
    const { path, reason } = firstIssue(error);
    throw place.at(...path).error(reason);
  }
  warnOfUnknownKeys(value, documentSchema, place);
  warnOfUnknownKeys(value.externals ?? {}, externalsSchema, place.at('externals'));
  return { value, place };
}

function checkBattery({ value, place }: Placed<Document>) {
  if (value.include?.length) throw place.at('include').error('An included file cannot include others.');
  const under = (path: string[], table: object | undefined, isRootOnly: (key: string) => boolean) =>
    Object.keys(table ?? {})
      .filter(isRootOnly)
      .map((key) => [...path, key]);
  const [path] = [
    ...under([], value, (key) => ['server_aliases', 'reporting'].includes(key)),
    ...under(['policy'], value.policy, (key) => ['audience', 'boundary', 'limits'].includes(key)),
    ...under(['policy', 'deployment'], value.policy.deployment, (key) => key !== 'confined_results'),
    ...under(['externals'], value.externals, (key) =>
      ['timeout_ms', 'max_body_bytes', 'review_timeout_ms'].includes(key),
    ),
    ...under(['aliases'], value.aliases, (key) => key !== 'tool'),
  ];
  if (path) throw place.at(...path).error(`Only the root policy may set ${quote(path.join('.'))}.`);
}

/** Checks what can be checked of a battery without a root. */
export function readBattery(source: SourceFile) {
  const battery = read(source, false, []);
  checkBattery(battery);
  return battery;
}

function resolve(include: Include, pattern: string, place: Place) {
  let found: readonly SourceFile[];
  try {
    found = include(pattern);
  } catch (error) {
    throw place.error(`Cannot include ${quote(pattern)}: ${error instanceof Error ? error.message : error}`);
  }
  if (found.length === 0) {
    if (!pattern.includes('*')) throw place.error(`Cannot include ${quote(pattern)}: there is no such file.`);
    place.warn(`${quote(pattern)} matches no file.`);
  }
  return found.toSorted((a, b) => (a.path < b.path ? -1 : 1));
}

/** The root and its batteries, in order. A file that is named twice counts once. */
export function readFiles(
  source: SourceFile,
  include: Include,
  always: readonly SourceFile[],
  warnings: FlowWarning[],
) {
  const root = read(source, true, warnings);
  const included = (root.value.include ?? []).flatMap((pattern, at) =>
    resolve(include, pattern, root.place.at('include', at)),
  );
  const seen = new Set([source.path]);
  const batteries = [...included, ...always]
    .filter(({ path }) => !seen.has(path) && seen.add(path))
    .map((file) => read(file, false, warnings));
  batteries.forEach(checkBattery);
  return { root, batteries };
}

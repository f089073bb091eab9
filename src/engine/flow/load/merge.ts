import { stringify } from 'smol-toml';
import { getOrCreate, groupBy } from '../../../common/maps.ts';
import { BINDING_KINDS, type BindingKind } from '../policy.ts';
import { quote } from '../source.ts';
import type { Placed } from './place.ts';
import type { AliasTargets, BindingEntry, Document } from './schema.ts';

type File = Placed<Document>;
export type Bindings = Record<BindingKind, Map<string, Placed<BindingEntry>>>;

/** Reserved for the returns of child agents. */
export const ATTEST_SCHEMA = 'attest-schema';

const gather = <T>(files: File[], path: string[], pick: (document: Document) => T[] | undefined) =>
  files.flatMap(({ value: document, place }) =>
    (pick(document) ?? []).map((value, at): Placed<T> => ({ value, place: place.at(...path, at) })),
  );

function byName<T extends { name: string }>(kind: string, entries: Placed<T>[], rootReplaces: boolean) {
  const named = new Map<string, Placed<T>>();
  for (const entry of entries) {
    const first = named.get(entry.value.name)?.place;
    if (!first) named.set(entry.value.name, entry);
    else if (!(rootReplaces && first.isRoot && !entry.place.isRoot)) {
      const { file, line } = first.position;
      throw entry.place.error(`The ${kind} ${quote(entry.value.name)} is already declared, at ${file}:${line}.`);
    }
  }
  return named;
}

/** `declared` holds the components that the root may replace, with their bindings. */
function bindingsOf(files: File[], kind: BindingKind, declared?: Map<string, Placed<{ builtin?: string }>>) {
  const bound: Bindings[BindingKind] = new Map();
  for (const file of files) {
    for (const [name, value] of Object.entries(file.value.externals?.[kind] ?? {})) {
      const place = file.place.at('externals', kind, name);
      const component = declared?.get(name);
      const isBound = bound.has(name) || component?.value.builtin !== undefined;
      if (!isBound) bound.set(name, { value, place });
      else if (place.isRoot || !component?.place.isRoot) throw place.error(`${quote(name)} is already bound.`);
    }
  }
  return bound;
}

function toolAliasesOf(files: File[]) {
  const aliases = new Map<string, AliasTargets>();
  for (const { value } of files) {
    for (const [namespace, tools] of Object.entries(value.aliases?.tool ?? {})) {
      for (const [tool, targets] of Object.entries(tools)) {
        const known = getOrCreate(aliases, `tool/${namespace}/${tool}`, (): AliasTargets => []);
        for (const target of targets) known.push(target);
      }
    }
  }
  return aliases;
}

/** The root and its batteries as one policy, in which each part remembers its place. */
export function merge(root: File, batteries: File[]) {
  const files = [root, ...batteries];
  const authorities = gather(files, ['policy', 'authority'], ({ policy }) => policy.authority);
  const allSanitizers = gather(files, ['policy', 'sanitizer'], ({ policy }) => policy.sanitizer);
  const allAnnotators = gather(files, ['policy', 'annotator'], ({ policy }) => policy.annotator);
  const sanitizers = byName('sanitizer', allSanitizers, true);
  const annotators = byName('annotator', allAnnotators, true);
  const bindings: Bindings = {
    authorities: bindingsOf(files, 'authorities'),
    sanitizers: bindingsOf(files, 'sanitizers', sanitizers),
    annotators: bindingsOf(files, 'annotators', annotators),
    audience: bindingsOf(files, 'audience'),
    context: bindingsOf(files, 'context'),
    recorders: bindingsOf(files, 'recorders'),
  };
  for (const [name, { value, place }] of sanitizers) {
    if (place.isRoot || value.builtin || bindings.sanitizers.has(name)) continue;
    place.warn(`The sanitizer ${quote(name)} has no binding, and is left out.`);
    sanitizers.delete(name);
  }
  return {
    root,
    batteries,
    tools: gather(files, ['policy', 'tool'], ({ policy }) => policy.tool),
    authorities: byName('authority', authorities, false),
    sanitizers,
    annotators,
    bindings,
    confined: gather(files, ['policy', 'deployment', 'confined_results'], (d) => d.policy.deployment?.confined_results),
    serverAliases: new Map(Object.entries({ ...root.value.server_aliases, ...root.value.aliases?.mcp })),
    toolAliases: toolAliasesOf(files),
  };
}

export type Merged = ReturnType<typeof merge>;

const values = <T>(entries: Iterable<Placed<T>>) => [...entries].map(({ value }) => value);
const isEmpty = (value: unknown) => typeof value === 'object' && value !== null && Object.keys(value).length === 0;
const compact = (table: object) => Object.fromEntries(Object.entries(table).filter(([, value]) => !isEmpty(value)));

export function effectiveText(merged: Merged) {
  const { policy, externals, reporting } = merged.root.value;
  const bindings = BINDING_KINDS.map((kind) => [
    kind,
    Object.fromEntries([...merged.bindings[kind]].map(([name, { value }]) => [name, value])),
  ]);
  const toolAliases = [...groupBy(merged.toolAliases, ([name]) => name.split('/')[1])].map(([namespace, tools]) => [
    namespace,
    Object.fromEntries(tools.map(([name, targets]) => [name.split('/')[2], targets])),
  ]);
  return stringify(
    compact({
      policy: compact({
        ...policy,
        deployment: compact({ ...policy.deployment, confined_results: values(merged.confined) }),
        tool: values(merged.tools),
        authority: values(merged.authorities.values()),
        sanitizer: values(merged.sanitizers.values()),
        annotator: values(merged.annotators.values()),
      }),
      externals: compact({ ...externals, ...Object.fromEntries(bindings) }),
      aliases: compact({ mcp: Object.fromEntries(merged.serverAliases), tool: Object.fromEntries(toolAliases) }),
      reporting,
    }),
  );
}

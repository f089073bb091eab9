import { argumentsOf } from '../lists.ts';
import { declaredId } from '../names.ts';
import type { ParameterSchema } from '../parameters.ts';
import { type Annotator, NOOP, type Rule, type Target } from '../policy.ts';
import { parseSelector } from '../selector.ts';
import { quote } from '../source.ts';
import { builtinBinding } from './bindings.ts';
import type { Merged } from './merge.ts';
import type { Place, Placed } from './place.ts';
import type { ToolEntry } from './schema.ts';
import type { Terms } from './terms.ts';

export const CATCH_ALL = '*';

/** The real tools that a name stands for, once aliases are expanded. */
export function targetsOf(merged: Merged, name: string, place: Place, server?: string): Target[] {
  return place.check(() => {
    const { tool, selector } = parseSelector(name);
    const written = server === undefined ? tool : `mcp/${server}/${tool}`;
    const isAlias = /^tool\/[\w.-]+\/[\w.-]+$/.test(written);
    const aliased = isAlias ? (merged.toolAliases.get(written) ?? []) : [{ name: written, args: {} }];
    if (aliased.length === 0) place.warn(`[aliases.tool] maps ${quote(written)} to no tool.`);
    return aliased.flatMap((target) => {
      const id = declaredId(target.name);
      const [family, namespace = '', plain] = id.split('/');
      const servers = family === 'mcp' ? merged.serverAliases.get(namespace) : undefined;
      const ids = servers?.map((real) => declaredId(`mcp/${real}/${plain}`)) ?? [id];
      return ids.map((real) => ({ id: real, selector, renamed: Object.entries(target.args ?? {}) }));
    });
  });
}

function checkCatchAll({ value, place }: Placed<ToolEntry>) {
  if (value.name !== CATCH_ALL) throw place.at('name').error('The catch-all cannot have a selector.');
  const key = (['server', 'description', 'tags', 'parameters'] as const).find((metadata) => metadata in value);
  if (key) throw place.at(key).error(`The catch-all cannot have ${quote(key)}.`);
  if (!value.annotator) throw place.error(`The catch-all must name an annotator, such as "${NOOP}".`);
}

function checkFloor({ value: { delta, forwards, requires, effects }, place }: Placed<ToolEntry>) {
  const stated = {
    'delta.audience': delta?.audience,
    forwards,
    effects,
    'requires.effects': requires?.effects,
    'requires.attention': requires?.attention,
    'requires.audience.contains': requires?.audience?.contains?.flatMap(argumentsOf)[0],
  };
  const [key] = Object.entries(stated).find(([, value]) => value !== undefined) ?? [];
  if (!key) return;
  throw place
    .at(...key.split('.'))
    .error(
      `This ${key} cannot stand beside an annotator. Only delta.trust, requires.trust and a requires.audience.contains without placeholders can.`,
    );
}

function annotatorFor(name: string, place: Place, annotators: ReadonlyMap<string, Annotator>): Annotator {
  const declared = annotators.get(name);
  if (declared) return declared;
  if (name !== NOOP) throw place.error(`Unknown annotator ${quote(name)}.`);
  return { name, binding: builtinBinding('annotators', name, NOOP, place) };
}

function unsupportedBy({ bindings }: Merged, { value: { recorder }, place }: Placed<ToolEntry>, annotator?: Annotator) {
  if (recorder !== undefined) {
    if (!bindings.recorders.has(recorder)) {
      throw place.at('recorder').error(`The recorder ${quote(recorder)} has no binding under [externals.recorders].`);
    }
    return `The rule needs the recorder ${quote(recorder)}, and recorders are not supported.`;
  }
  if (!annotator || annotator.binding.builtin === NOOP || bindings.context.size === 0) return undefined;
  return `The annotator ${quote(annotator.name)} may rely on a context provider, and those are not supported.`;
}

/** An argument that `$arg` names is a string parameter, whether or not the schema lists it. */
function withPlaceholders(parameters: ParameterSchema, contains: readonly string[] = []): ParameterSchema {
  const implied = contains
    .filter((entry) => entry.startsWith('$'))
    .map((entry) => [entry.slice(1), { type: 'string' }]);
  return { ...parameters, properties: { ...Object.fromEntries(implied), ...parameters.properties } };
}

export function rulesOf(
  merged: Merged,
  entry: Placed<ToolEntry>,
  terms: Terms,
  annotators: ReadonlyMap<string, Annotator>,
) {
  const { value, place } = entry;
  const { name, description, tags = [], parameters } = value;
  const isCatchAll = name === CATCH_ALL || name.startsWith(`${CATCH_ALL}(`);
  if (isCatchAll) checkCatchAll(entry);
  const targets = isCatchAll
    ? [{ id: CATCH_ALL, selector: [], renamed: [] }]
    : targetsOf(merged, name, place.at('name'), value.server);
  if (parameters && parameters.type !== 'object')
    throw place.at('parameters').error('parameters must be of type object.');
  const annotator = value.annotator ? annotatorFor(value.annotator, place.at('annotator'), annotators) : undefined;
  if (annotator) checkFloor(entry);
  const requires = terms.requires(value.requires, place.at('requires'));
  const shared = {
    ...place.position,
    name,
    origin: place.isRoot ? ('root' as const) : ('battery' as const),
    description,
    tags,
    parameters: parameters && withPlaceholders(parameters, requires.audience),
    delta: terms.restriction(value.delta, place.at('delta'), 'path'),
    forwards: terms.restriction(value.forwards, place.at('forwards')),
    requires,
    effects: terms.note('effects', value.effects),
    annotator,
    unsupported: unsupportedBy(merged, entry, annotator),
  };
  return targets.map((target): Rule => ({ ...target, ...shared }));
}

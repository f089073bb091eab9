import { checkTemplate, templatesFor } from '../lists.ts';
import { type Binding, type BindingKind, type Directory, NOOP, type Provider } from '../policy.ts';
import { quote } from '../source.ts';
import { warnOfUnknownKeys } from './files.ts';
import type { Merged } from './merge.ts';
import type { Place, Placed } from './place.ts';
import { type BindingEntry, bindingSchema } from './schema.ts';

const MODELS = ['llm', 'claude-code'];
const BUILTINS: Partial<Record<BindingKind, { supported: string[]; unsupported: string[] }>> = {
  authorities: { supported: ['hitl', 'approve'], unsupported: MODELS },
  sanitizers: { supported: ['redact-email', 'redact-secrets'], unsupported: MODELS },
  annotators: { supported: [NOOP], unsupported: [...MODELS, 'jev'] },
};

export function builtinBinding(kind: BindingKind, name: string, builtin: string, place: Place): Binding {
  const { supported = [], unsupported = [] } = BUILTINS[kind] ?? {};
  if (unsupported.includes(builtin)) {
    place.warn(`The built-in ${quote(builtin)} is not supported, so ${quote(name)} never answers.`);
  } else if (!supported.includes(builtin)) {
    throw place.error(`Unknown built-in ${quote(builtin)}. Use ${supported.join(' or ')}.`);
  }
  return { kind, name, builtin, ...place.position };
}

function checkUrl(text: string, place: Place) {
  if (!URL.canParse(text)) throw place.error('The url is not valid.');
  const { protocol, hostname, username, password } = new URL(text);
  const isLoopback = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(hostname);
  if (protocol !== 'https:' && !(protocol === 'http:' && isLoopback)) {
    throw place.error('The url must use HTTPS, unless its host is a loopback address.');
  }
  if (username || password) throw place.error('The url must hold no credentials. Use token_env.');
}

export function bindingOf(kind: BindingKind, name: string, { value, place }: Placed<BindingEntry>): Binding {
  const { url, command, token_env: tokenEnv } = value;
  warnOfUnknownKeys(value, bindingSchema, place);
  if ([url, command, value.builtin, value.uses].filter(Boolean).length !== 1) {
    throw place.error(`The binding ${quote(name)} needs exactly one of url, command and builtin.`);
  }
  const builtin = value.builtin ?? value.uses;
  if (builtin) {
    if (kind === 'authorities' || kind === 'sanitizers') return builtinBinding(kind, name, builtin, place);
    throw place.error('Only the binding of an authority or a sanitizer can name a builtin.');
  }
  if (url) checkUrl(url, place.at('url'));
  return { kind, name, url, command, tokenEnv, ...place.position };
}

export type Bound = (kind: BindingKind, name: string) => Binding | undefined;

export function directoryOf({ root, bindings }: Merged, bound: Bound): Directory {
  const providers = new Map<string, Provider>();
  for (const [name, { value, place }] of bindings.audience) {
    const { selectors = [], lookup } = value;
    for (const [at, { template }] of selectors.entries())
      place.at('selectors', at).check(() => checkTemplate(template));
    if (lookup !== undefined && !bindings.audience.has(lookup)) {
      throw place.at('lookup').error(`Unknown provider ${quote(lookup)}: [externals.audience] does not bind it.`);
    }
    const binding = bound('audience', name);
    if (binding) providers.set(name, { binding, selectors, lookup });
  }

  const { audience = {} } = root.value.policy;
  const place = root.place.at('policy', 'audience');
  const sources = (entries: string[] | undefined, at: Place, level?: string) =>
    (entries ?? []).map((entry) => {
      const fitting = at.check(() => templatesFor(providers, `@${entry}`));
      if (level && !fitting.some(({ feeds }) => feeds === level)) {
        throw at.error(`${quote(entry)} needs a template with feeds = "${level}".`);
      }
      return `@${entry}`;
    });
  const groups = Object.entries(audience.group ?? {}).map(([name, { from, within }]) => {
    if (!/^[^:]+$/.test(name)) throw place.at('group', name).error('The name of a group cannot be empty or hold ":".');
    return [`@${name}`, { from: sources(from, place.at('group', name, 'from')), within }] as const;
  });
  return {
    providers,
    groups: new Map(groups),
    self: sources(audience.self, place.at('self'), 'self'),
    internal: sources(audience.internal, place.at('internal'), 'internal'),
  };
}

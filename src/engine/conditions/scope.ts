import type { Environment } from '@marcbachmann/cel-js';
import type { Arguments } from '../arguments.ts';
import { externalRecipients } from '../recipients.ts';
import { containsPhrase } from './phrases.ts';

export interface CallFacts {
  tool: string;
  workflow: string | null;
  arguments: Arguments;
  /** Null if the tool declares none, which makes both recipient names a missing argument. */
  recipients: readonly string[] | null;
  internalDomains: readonly string[];
  secrets: readonly string[];
  agent: { id: string; handle: string; tier: string };
  /** Epoch milliseconds. */
  now: number;
}

/** cel-js tells types by `constructor`, which an argument may shadow. Sorted, so that a replay sees the same order. */
function withMaps(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(withMaps);
  const map = new Map<string, unknown>();
  for (const key of Object.keys(value).sort()) {
    const item = (value as Arguments)[key];
    if (item !== undefined) map.set(key, withMaps(item));
  }
  return map;
}

function stringsIn(value: unknown, strings: string[] = []): string[] {
  if (typeof value === 'string') strings.push(value);
  else if (Array.isArray(value) || value instanceof Map) for (const item of value.values()) stringsIn(item, strings);
  return strings;
}

class Call {
  readonly #facts: CallFacts;
  #arguments: unknown;
  #text: string | undefined;
  #external: string[] | undefined;

  constructor(facts: CallFacts) {
    this.#facts = facts;
  }

  get tool() {
    return this.#facts.tool;
  }

  get workflow() {
    return this.#facts.workflow ?? '';
  }

  get arguments() {
    this.#arguments ??= withMaps(this.#facts.arguments);
    return this.#arguments;
  }

  get text() {
    this.#text ??= stringsIn(this.arguments).join('\n');
    return this.#text;
  }

  get recipients() {
    return this.#facts.recipients ?? undefined;
  }

  get externalRecipients() {
    this.#external ??= this.recipients && externalRecipients(this.recipients, this.#facts.internalDomains);
    return this.#external;
  }

  get secrets() {
    return this.#facts.secrets;
  }
}

/** What the conditions of one call see. Share it between them: derived values are worked out once, on first use. */
export class Scope {
  readonly call: Call;
  readonly agent: CallFacts['agent'];
  readonly now: Date;
  /** For rules: the outcome so far, and what came of the call. */
  decision: { outcome: string; reasons: readonly string[] } | undefined;
  result: { failed: boolean; tokens: number; costUsd: number } | undefined;

  constructor(facts: CallFacts) {
    this.call = new Call(facts);
    this.agent = { id: facts.agent.id, handle: facts.agent.handle, tier: facts.agent.tier };
    this.now = new Date(facts.now);
  }
}

/** Declares the names that a `Scope` holds. */
export const declareScope = (environment: Environment) =>
  environment
    .registerType('Call', {
      ctor: Call,
      fields: {
        tool: 'string',
        workflow: 'string',
        arguments: 'map<string, dyn>',
        text: 'string',
        recipients: 'list<string>',
        externalRecipients: 'list<string>',
        secrets: 'list<string>',
      },
    })
    .registerFunction('string.containsPhrase(list<string>): bool', containsPhrase)
    .registerVariable('call', 'Call')
    .registerVariable('agent', { schema: { id: 'string', handle: 'string', tier: 'string' } })
    .registerVariable('now', 'google.protobuf.Timestamp');

export const declareRuleScope = (environment: Environment) =>
  environment
    .registerVariable('decision', { schema: { outcome: 'string', reasons: 'list<string>' } })
    .registerVariable('result', { schema: { failed: 'bool', tokens: 'dyn', costUsd: 'double' } });

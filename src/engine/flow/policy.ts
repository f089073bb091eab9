import type { AudienceList, Label, TrustChain } from './label.ts';
import type { ToolIndex } from './names.ts';
import type { ParameterSchema } from './parameters.ts';
import type { Selector } from './selector.ts';
import type { Position } from './source.ts';

export const BINDING_KINDS = ['authorities', 'sanitizers', 'annotators', 'audience', 'context', 'recorders'] as const;
export type BindingKind = (typeof BINDING_KINDS)[number];

/** How an external is reached: by exactly one of `url`, `command` and `builtin`. */
export interface Binding extends Position {
  kind: BindingKind;
  name: string;
  url?: string;
  command?: readonly string[];
  builtin?: string;
  tokenEnv?: string;
}

/** A restriction as written: its list may hold a placeholder. */
export interface Restriction {
  trust?: string;
  audience?: AudienceList;
}

export interface Requires {
  trust?: string;
  audience?: AudienceList;
  prior: readonly string[];
  excluded: readonly string[];
  attention: readonly string[];
}

/** What a call needs and does. */
export interface Contract {
  delta: Restriction;
  forwards: Restriction;
  requires: Requires;
  effects: readonly string[];
}

/** One real tool that a name in the policy stands for. */
export interface Target {
  id: string;
  selector: Selector;
  /** From an argument's name in the rule to its name in the call. */
  renamed: readonly (readonly [string, string])[];
}

export interface Rule extends Target, Contract, Position {
  /** As written, with its selector. */
  name: string;
  origin: 'root' | 'battery';
  description?: string;
  tags: readonly string[];
  parameters?: ParameterSchema;
  annotator?: Annotator;
  /** Why calls under this rule cannot run. */
  unsupported?: string;
}

export interface Authority {
  name: string;
  hint?: string;
  tags: readonly string[];
  exceptTags: readonly string[];
  permits: {
    trust_below?: string;
    audience_missing?: AudienceList;
    effects_containing?: readonly string[];
    prior_effects_containing?: readonly string[];
    attention?: readonly string[];
  };
  /** Without one, it is offered and never answers. */
  binding?: Binding;
}

export type SanitizerPoint = 'tool_input' | 'tool_output';

export interface Sanitizer {
  name: string;
  hint?: string;
  on: readonly SanitizerPoint[];
  tags: readonly string[];
  permits: { audience?: { from: AudienceList; to: AudienceList }; trust?: { from: string; to: string } };
  binding: Binding;
}

/** Omitted bounds allow whatever the policy names. */
export interface Annotator {
  name: string;
  hint?: string;
  inputs?: Readonly<Record<string, string>>;
  ranks?: readonly string[];
  audiences?: readonly string[];
  marks?: readonly string[];
  effects?: readonly string[];
  binding: Binding;
}

export interface Provider {
  binding: Binding;
  selectors: readonly { template: string; feeds?: string }[];
  /** The provider that turns this one's ids into principals. */
  lookup?: string;
}

/** Who can be named in an audience. Sources are `@provider:selector` references. */
export interface Directory {
  providers: ReadonlyMap<string, Provider>;
  /** By reference: `@name`. */
  groups: ReadonlyMap<string, { from: readonly string[]; within?: string }>;
  self: readonly string[];
  internal: readonly string[];
}

/** The names that a policy uses. */
export interface Vocabulary {
  audiences: Set<string>;
  marks: Set<string>;
  effects: Set<string>;
}

/** What the host knows, used where the policy names no source. */
export interface Host {
  /** The e-mail domains whose plain addresses are `internal`. */
  internalDomains?: readonly string[];
  /** The user's e-mail. */
  self?: string;
}

export interface FlowWarning extends Position {
  reason: string;
}

export interface FlowPolicy {
  trustChain: TrustChain;
  startingLabel: Label;
  /** In the order they are tried, with aliases expanded, and without the catch-all. */
  rules: readonly Rule[];
  index: ToolIndex<Rule>;
  catchAll?: Rule;
  confined: ToolIndex<Target>;
  /** Automatic ones first and unbound ones last; otherwise as declared. */
  authorities: readonly Authority[];
  sanitizers: readonly Sanitizer[];
  directory: Directory;
  vocabulary: Vocabulary;
  bindings: readonly Binding[];
  limits: { timeoutMs: number; maxBodyBytes: number; reviewTimeoutMs: number };
  agentYell: boolean;
  /** Nothing is derived from it, so `{ ...policy, host }` changes it without loading again. */
  host: Host;
  /** The root, then each battery. */
  files: readonly string[];
  warnings: readonly FlowWarning[];
  /** One TOML file with the same meaning and no includes. */
  effectiveText(): string;
}

export const NOOP = 'noop';
export const BLOCKED = 'blocked';

export const STARTING_POLICY = `[policy]
version = 2

# Tools that no other rule names run without restriction.
[[policy.tool]]
name = "*"
annotator = "${NOOP}"
`;

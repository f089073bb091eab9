import { distinct, indexBy, present } from '../../../common/maps.ts';
import { audienceOf, PUBLIC } from '../label.ts';
import { ToolIndex } from '../names.ts';
import { type Authority, BINDING_KINDS, type FlowPolicy, type FlowWarning, type Host, type Rule } from '../policy.ts';
import { FlowError, quote, type SourceFile } from '../source.ts';
import { type Bound, bindingOf, directoryOf } from './bindings.ts';
import { annotatorOf, authorityOf, sanitizerOf } from './components.ts';
import { type Include, readFiles } from './files.ts';
import { effectiveText, type Merged, merge } from './merge.ts';
import { Terms } from './terms.ts';
import { CATCH_ALL, rulesOf, targetsOf } from './tools.ts';

export interface LoadOptions extends Host {
  /** Batteries that come after those the root includes. */
  always?: readonly SourceFile[];
}

function trustChainOf({ root, batteries }: Merged) {
  const chain = root.value.policy.trust_chain ?? ['suspicious', 'trusted'];
  if (chain.length === 0 || distinct(chain).length < chain.length) {
    throw root.place.at('policy', 'trust_chain').error('trust_chain must list at least one rank, and none twice.');
  }
  for (const { value, place } of batteries) {
    if (JSON.stringify(value.policy.trust_chain ?? chain) === JSON.stringify(chain)) continue;
    throw place.at('policy', 'trust_chain').error('Only the root policy may set "policy.trust_chain".');
  }
  return chain;
}

function checkBindings(merged: Merged) {
  const { bindings } = merged;
  for (const kind of ['authorities', 'sanitizers', 'annotators'] as const) {
    for (const [name, { place }] of bindings[kind]) {
      if (merged[kind].has(name)) continue;
      if (kind === 'authorities') throw place.error(`No authority ${quote(name)} is declared for this binding.`);
      place.warn(`Nothing is declared for the binding ${quote(name)}.`);
    }
  }
  for (const { place } of bindings.context.values()) {
    place.warn('Context providers are not supported, so calls that need an external annotator cannot run.');
  }
  for (const { place } of bindings.recorders.values()) {
    place.warn('Recorders are not supported, so calls whose rule names one cannot run.');
  }
}

function checkDeployment({ root, sanitizers, confined }: Merged) {
  const hasChildren = root.value.policy.deployment?.context_control;
  if (hasChildren) {
    root.place
      .at('policy', 'deployment', 'context_control')
      .warn("Child agents are not supported. Run them in their parent's session, which all their reads then narrow.");
  }
  const onOutput = [...sanitizers.values()].find(({ value }) => value.on.includes('tool_output'));
  if (onOutput && !hasChildren && confined.length === 0) {
    throw onOutput.place
      .at('on')
      .error('A sanitizer on tool_output needs deployment.confined_results or context_control.');
  }
}

function confinedOf(merged: Merged, index: ToolIndex<Rule>, catchAll?: Rule) {
  return merged.confined.flatMap(({ value, place }) => {
    const targets = targetsOf(merged, value, place);
    for (const { id } of targets) {
      const rules = index.find(id);
      if (place.isRoot ? catchAll || rules.length > 0 : rules.some(({ file }) => file === place.file)) continue;
      throw place.error(`No rule ${place.isRoot ? '' : 'of this file '}covers the confined tool ${quote(value)}.`);
    }
    return targets;
  });
}

/** Fresh sessions are given the memories, so only a session that is still as one of them may write any. */
function guardMemory({ root, tools }: Merged, always: readonly SourceFile[], trustChain: readonly string[]) {
  const { trust = trustChain.at(-1), audience = [PUBLIC] } = root.value.policy.deployment?.starting_label ?? {};
  for (const { value, place } of tools) {
    if (value.name === 'mcp/checkrein/remember' && always.some(({ path }) => path === place.file)) {
      value.requires = { trust, audience: { contains: audience } };
    }
  }
}

const readiness = ({ binding }: Authority) => (binding ? Number(binding.builtin !== 'approve') : 2);

/** Throws a FlowError for the first fault. */
export function loadPolicy(
  source: SourceFile,
  include: Include,
  { always = [], ...host }: LoadOptions = {},
): FlowPolicy {
  const warnings: FlowWarning[] = [];
  const { root, batteries } = readFiles(source, include, always, warnings);
  const merged = merge(root, batteries);
  const trustChain = trustChainOf(merged);
  const external = BINDING_KINDS.flatMap((kind) =>
    [...merged.bindings[kind]].map(([name, entry]) => bindingOf(kind, name, entry)),
  );
  const byName = indexBy(external, ({ kind, name }) => `${kind}.${name}`);
  const bound: Bound = (kind, name) => byName.get(`${kind}.${name}`);
  checkBindings(merged);

  const directory = directoryOf(merged, bound);
  const terms = new Terms(trustChain, directory);
  const authorities = [...merged.authorities.values()].flatMap((entry) => authorityOf(entry, terms, bound));
  const sanitizers = [...merged.sanitizers.values()].flatMap((entry) => sanitizerOf(entry, terms, bound));
  const annotators = new Map([...merged.annotators].map(([name, entry]) => [name, annotatorOf(entry, terms, bound)]));
  checkDeployment(merged);

  const { policy, externals = {}, reporting } = root.value;
  const opening = terms.restriction(
    policy.deployment?.starting_label,
    root.place.at('policy', 'deployment', 'starting_label'),
  );
  guardMemory(merged, always, trustChain);

  const all = merged.tools.flatMap((entry) => rulesOf(merged, entry, terms, annotators));
  const [catchAll, second] = all.filter(({ id }) => id === CATCH_ALL);
  if (second) throw new FlowError(second, 'A policy can have only one catch-all.');
  const rules = all.filter((rule) => rule !== catchAll);
  const index = new ToolIndex(rules);

  return {
    trustChain,
    startingLabel: {
      trust: opening.trust ?? present(trustChain.at(-1)),
      audience: audienceOf(opening.audience ?? [PUBLIC]),
    },
    rules,
    index,
    catchAll,
    confined: new ToolIndex(confinedOf(merged, index, catchAll)),
    authorities: authorities.sort((a, b) => readiness(a) - readiness(b)),
    sanitizers,
    directory,
    vocabulary: terms.vocabulary,
    bindings: distinct([...external, ...[...sanitizers, ...annotators.values()].map(({ binding }) => binding)]),
    limits: {
      timeoutMs: externals.timeout_ms ?? 5000,
      maxBodyBytes: externals.max_body_bytes ?? 65_536,
      reviewTimeoutMs: externals.review_timeout_ms ?? 600_000,
    },
    agentYell: reporting?.agent_yell ?? false,
    host,
    files: [root, ...batteries].map(({ place }) => place.file),
    warnings,
    effectiveText: () => effectiveText(merged),
  };
}

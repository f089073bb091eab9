import { clearLedger, type Ledger, readLedger, writeLedger } from './ledger.ts';
import type { Hook, HookInput, HookOutput } from './protocol.ts';

/** Claude Code replaces a text of over 10,000 characters with a preview. */
const MAX_CHARACTERS = 9_500;
const SHORTEST_PART = 500;
const OPENING = "Checkrein: these are this agent's policies, set by its organization, and its memories.";
const CLOSING = '\n\n(More follows with the next tool call.)';

const POLICY = '{ id name number enforcement content }';
const REVISION = '{ viewer { agent { contextRevision } } }';
const WHOLE = `{ viewer { agent { onboarding { pending { id } recommended { id } }
  context { text memories { id } policies ${POLICY} omittedPolicies ${POLICY} } } } }`;

interface Context<Policy = { id: string }> {
  text: string;
  memories: unknown[];
  policies: Policy[];
  omittedPolicies: Policy[];
}

interface Agent {
  context: Context<{ id: string; name: string; number: number; enforcement: string; content: string }>;
  onboarding: Record<'pending' | 'recommended', { id: string }[]>;
}

interface Item {
  key: string;
  label: string;
  heading: string;
  body: string;
}

const policiesIn = <Policy>({ policies, omittedPolicies }: Context<Policy>) => [...policies, ...omittedPolicies];

/** The prompt ends with the memories, one a line, quoted and marked by the server. */
const memoriesIn = ({ text, memories }: Context) =>
  memories.length > 0 ? text.trimEnd().split('\n').slice(-memories.length) : [];

function itemsIn(context: Agent['context']): Item[] {
  const policies = policiesIn(context)
    .sort((a, b) => Number(b.enforcement === 'MANDATORY') - Number(a.enforcement === 'MANDATORY'))
    .map(({ id, name, number, enforcement, content }) => {
      const label = `${name} (${enforcement.toLowerCase()}, version ${number})`;
      return { key: id, label, heading: `## Policy: ${label}`, body: content };
    });
  const heading = 'A memory, which never overrides a policy';
  const label = (line: string) => `the memory that begins ${JSON.stringify(line.slice(2, 200))}`;
  return [...policies, ...memoriesIn(context).map((line) => ({ key: line, label: label(line), heading, body: line }))];
}

/** As much of the news as fits, and the ledger as it will be once that is delivered. */
function compose(items: Item[], before: Ledger['told'], room: number): Ledger & { text: string } {
  const told = { ...before };
  let text = '';
  const result = (behind: boolean) => ({ told, behind, text });
  const current = new Set(items.map(({ key }) => key));
  for (const [key, { label }] of Object.entries(before)) {
    if (current.has(key)) continue;
    const notice = `\n\nNo longer current: ${label}.`;
    if (text.length + notice.length > room) return result(true);
    text += notice;
    delete told[key];
  }
  for (const { key, label, heading, body } of items) {
    const start = told[key] ? told[key].next : 0;
    if (start === undefined) continue;
    const head = `\n\n${heading}${start > 0 ? ', continued' : ''}\n`;
    const space = room - text.length - head.length;
    if (body.length - start <= space) {
      text += head + body.slice(start);
      told[key] = { label };
      continue;
    }
    if (space >= SHORTEST_PART) {
      const part = body.slice(start, start + space).replace(/[\uD800-\uDBFF]$/, '');
      text += head + part;
      told[key] = { label, next: start + part.length };
    }
    return result(true);
  }
  return result(false);
}

export function hasNews(hook: Hook, input: HookInput, revision?: number) {
  const ledger = readLedger(hook, input);
  return ledger.behind || (revision !== undefined && revision !== ledger.revision);
}

/** Adds to the output what this conversation has not been told. A policy is acknowledged once all of it is out. */
export async function brief(hook: Hook, input: HookInput, output?: HookOutput): Promise<HookOutput | undefined> {
  // Read first, so that a change made meanwhile still counts as news.
  const { contextRevision: revision } = (await hook.ask<{ viewer: { agent: { contextRevision: number } } }>(REVISION))
    .viewer.agent;
  const { context, onboarding } = (await hook.ask<{ viewer: { agent: Agent } }>(WHOLE)).viewer.agent;
  const before = readLedger(hook, input).told;
  // Told and yet pending: onboarding was started afresh, or the acknowledgement was lost.
  for (const { id } of onboarding.pending) if (before[id]?.next === undefined) delete before[id];

  const opening = [output?.hookSpecificOutput?.additionalContext, OPENING].filter(Boolean).join('\n\n');
  const { text, ...ledger } = compose(itemsIn(context), before, MAX_CHARACTERS - opening.length - CLOSING.length);
  const whole = [...onboarding.pending, ...onboarding.recommended].filter(
    ({ id }) => ledger.told[id] && ledger.told[id].next === undefined,
  );
  hook.afterOutput = async () => {
    // One by one, so that a version superseded meanwhile does not hold back the others.
    const acknowledge = 'mutation($id: ID!) { acknowledgePolicy(versionId: $id) { status } }';
    await Promise.allSettled(whole.map(({ id }) => hook.ask(acknowledge, { id })));
    writeLedger(hook, input, { ...ledger, revision });
  };
  if (!text) return output;
  const additionalContext = opening + text + (ledger.behind ? CLOSING : '');
  return {
    hookSpecificOutput: { hookEventName: input.hook_event_name, ...output?.hookSpecificOutput, additionalContext },
  };
}

/** A start, a resume, a clear and a compaction may each leave the model without what it was told. */
export function atStart(hook: Hook, input: HookInput) {
  clearLedger(hook, input);
  return brief(hook, input);
}

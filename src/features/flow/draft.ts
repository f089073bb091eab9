import { eq } from 'drizzle-orm';
import { z } from 'zod';
import { type Caller, holds } from '../../auth/caller.ts';
import { ApiError } from '../../common/errors.ts';
import { distinct } from '../../common/maps.ts';
import { maskText } from '../../common/secrets.ts';
import { displayName, text, validate } from '../../common/validate.ts';
import type { Db } from '../../db/database.ts';
import { type Ask, type Binding, FlowError, type FlowPolicy, parseTest, runTest } from '../../engine/flow/index.ts';
import { credentials } from '../credentials/tables.ts';
import { githubSyncs } from '../github/tables.ts';
import { readOrganization } from '../organizations/store.ts';
import { plainText } from '../versions/diff.ts';
import { blocking, type Means, missingOf, noCommand } from './batteries.ts';
import { compile, compileVersion, loadWith } from './compiled.ts';
import { batteryPath, SHIPPED } from './shipped.ts';
import { activeVersion, type FlowContent } from './store.ts';
import { type FlowPolicyVersion, flowBatteries, type NamedSource } from './tables.ts';

export interface Draft {
  source: string;
  tests: readonly NamedSource[];
}

/** All that a draft is judged against. */
export interface Surroundings extends Means {
  active: FlowPolicyVersion;
  /** The organization's own batteries. */
  custom: readonly NamedSource[];
  /** GitHub sync is on, so a change goes by pull request. */
  synced: boolean;
}

export async function readSurroundings(db: Db, organizationId: string): Promise<Surroundings> {
  const [active, { internalDomains }, custom, stored, syncs] = await Promise.all([
    activeVersion({ db, organizationId }),
    readOrganization(db, organizationId),
    db
      .select({ name: flowBatteries.name, source: flowBatteries.source })
      .from(flowBatteries)
      .where(eq(flowBatteries.organizationId, organizationId))
      .orderBy(flowBatteries.name),
    db
      .select({ name: credentials.name })
      .from(credentials)
      .where(eq(credentials.organizationId, organizationId))
      .orderBy(credentials.name),
    db.$count(githubSyncs, eq(githubSyncs.organizationId, organizationId)),
  ]);
  return { active, internalDomains, custom, credentials: stored.map(({ name }) => name), synced: syncs > 0 };
}

/** Shipped batteries come last, so one that an upgrade brings does not replace an organization's own. */
export const libraryOf = ({ custom }: Surroundings) => [
  ...custom,
  ...[...SHIPPED.values()].filter((shipped) => !custom.some(({ name }) => name === shipped.name)),
];

const KIB = 1024;
const MAX_TESTS = 100;
const TESTS_DEADLINE_MS = 60_000;

export function cleanSource(source: string, maxKib: number, field: string) {
  const clean = plainText(source);
  if (clean.length > maxKib * KIB) throw new ApiError('TOO_LARGE', `${field}: must be at most ${maxKib} KiB`, field);
  return validate(text(maxKib * KIB), clean, field);
}

const testNames = z.array(displayName).refine((names) => distinct(names).length === names.length, 'repeats a name');

function cleanDraft({ source, tests }: Draft) {
  if (tests.length > MAX_TESTS) throw new ApiError('TOO_LARGE', `A policy can have ${MAX_TESTS} tests.`, 'tests');
  const named = tests.map((test, i) => ({
    name: validate(displayName, test.name, `tests.${i}.name`),
    source: cleanSource(test.source, 64, `tests.${i}.source`),
  }));
  validate(
    testNames,
    named.map(({ name }) => name),
    'tests',
  );
  return { source: cleanSource(source, 1024, 'source'), tests: named.sort((a, b) => (a.name < b.name ? -1 : 1)) };
}

function contentOf(draft: Draft, around: Surroundings): FlowContent {
  const { source, tests } = cleanDraft(draft);
  const library = libraryOf(around);
  const whole = loadWith(source, library);
  const program = whole.bindings.find(({ command }) => command);
  if (program) throw new FlowError(program, noCommand(program.name));
  const batteries = whole.files
    .flatMap((path) => library.filter(({ name }) => batteryPath(name) === path))
    .map((battery) => ({ ...battery, missing: missingOf(battery, around) }));
  const inEffect = batteries.map((battery) => (battery.missing.length > 0 ? blocking(battery) : battery));
  return { source, tests, batteries, effectiveSource: loadWith(source, inEffect).effectiveText() };
}

const route = ({ tokenEnv, url }: Binding) => JSON.stringify([tokenEnv, url]);

/** Whoever can choose where a credential goes can read it. */
function authorizeRoutes(caller: Caller, policy: FlowPolicy, { active, internalDomains }: Surroundings) {
  if (holds(caller, 'credentials:update')) return;
  const known = new Set(compileVersion(active, internalDomains).bindings.map(route));
  const fresh = policy.bindings.find((binding) => binding.tokenEnv && !known.has(route(binding)));
  if (!fresh) return;
  throw new ApiError(
    'FORBIDDEN',
    `${fresh.file}:${fresh.line}: Sending the credential ${fresh.tokenEnv} to a new address needs the scope credentials:update.`,
  );
}

export interface TestOutcome {
  name: string;
  /** Null if it passed. */
  failure: string | null;
}

/** It may quote a test's arguments, in which JSON escapes can spell what PostgreSQL does not store. */
const storable = async ({ message }: FlowError) =>
  (await maskText(message)).slice(0, 4000).replaceAll('\0', '').toWellFormed();

async function runTests(policy: FlowPolicy, tests: readonly NamedSource[], ask: Ask) {
  const deadline = AbortSignal.timeout(TESTS_DEADLINE_MS);
  const askInTime: Ask = async (question) => {
    if (deadline.aborted) throw new Error('The tests have taken more than a minute.');
    return ask(question);
  };
  const outcomes: TestOutcome[] = [];
  for (const { name, source } of tests) {
    const result = await runTest(policy, parseTest({ path: name, text: source }), askInTime);
    outcomes.push({
      name,
      failure: result.status === 'passed' ? null : await storable(new FlowError(result, result.reason)),
    });
  }
  return outcomes;
}

export type Verdict = { tests: TestOutcome[] } & (
  | { error: null; content: FlowContent; policy: FlowPolicy }
  | { error: string }
);

/**
 * Loads a draft and runs its tests, which ask the policy's externals. It stores nothing, and belongs outside the lock.
 * A fault in the draft is the verdict; input past a limit, or a caller who lacks a scope, throws.
 */
export async function validateDraft(
  draft: Draft,
  around: Surroundings,
  caller: Caller,
  asker: (policy: FlowPolicy) => Ask,
): Promise<Verdict> {
  try {
    const content = contentOf(draft, around);
    const policy = { ...compile(content), host: { internalDomains: around.internalDomains } };
    authorizeRoutes(caller, policy, around);
    const tests = await runTests(policy, content.tests, asker(policy));
    const error = tests.find(({ failure }) => failure)?.failure;
    return error ? { error, tests } : { error: null, content, policy, tests };
  } catch (error) {
    if (!(error instanceof FlowError)) throw error;
    return { error: await storable(error), tests: [] };
  }
}

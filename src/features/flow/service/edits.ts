import { isDeepStrictEqual } from 'node:util';
import { and, eq } from 'drizzle-orm';
import { type Actor, authorize } from '../../../auth/caller.ts';
import { ApiError, badInput, notFound } from '../../../common/errors.ts';
import { type Maybe, remark } from '../../../common/validate.ts';
import type { Transaction } from '../../../db/transaction.ts';
import { FlowError } from '../../../engine/flow/index.ts';
import { change } from '../../../service/change.ts';
import type { Context } from '../../../service/context.ts';
import { asker } from '../../flow-sessions/externals.ts';
import { readOrganization, saveOrganization } from '../../organizations/store.ts';
import type { Revision } from '../../versions/store.ts';
import { missingOf, needsOf } from '../batteries.ts';
import { cleanSource, type Draft, readSurroundings, type Surroundings, validateDraft } from '../draft.ts';
import { type FlowFiles, filesOf } from '../files.ts';
import { batteryName, batteryPath, SHIPPED } from '../shipped.ts';
import { addFlowVersion, clearRefusal, FLOW, type FlowContent, flowHistory, recordRefusal } from '../store.ts';
import { type FlowPolicyVersion, flowBatteries, type NamedSource } from '../tables.ts';
import { type Battery, describeBattery, type FlowState, readFlowPolicy } from './read.ts';

const MAX_BATTERIES = 50;
const MAX_ATTEMPTS = 5;

type Write = (tx: Transaction) => Promise<unknown>;

export const validateFor = (ctx: Context, draft: Draft, around: Surroundings) =>
  validateDraft(draft, around, ctx.caller, (policy) => asker(ctx, ctx.caller.organizationId, policy.limits));

/** Plans outside the lock, and writes only if what the plan rests on still holds. Otherwise it plans again. */
export async function planned(
  ctx: Context,
  plan: (around: Surroundings) => Promise<Write | undefined>,
  lock = (work: (tx: Transaction) => Promise<boolean>) => change(ctx, 'flowPolicy:update', work),
) {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const around = await readSurroundings(ctx.db, ctx.caller.organizationId);
    const write = await plan(around);
    if (!write) return;
    const isDone = await lock(async (tx) => {
      if (!isDeepStrictEqual(around, await readSurroundings(tx.db, tx.organizationId))) return false;
      await write(tx);
      return true;
    });
    if (isDone) return;
  }
  throw new ApiError('CONFLICT', 'The flow policy kept changing while this change was checked. Repeat it.');
}

export async function adopt(
  tx: Transaction,
  ctx: Context,
  base: FlowPolicyVersion,
  content: FlowContent,
  note: Maybe<string>,
  commit?: string | null,
) {
  await clearRefusal(tx);
  if (isDeepStrictEqual({ ...base, ...content }, base)) return;
  await addFlowVersion(tx, content, { author: ctx.caller.actor, base, note, commit });
}

/** The write that puts a draft in force, or records why it is not. */
async function propose(
  ctx: Context,
  draft: Draft,
  around: Surroundings,
  revision: Revision,
  commit?: string | null,
): Promise<Write> {
  const verdict = await validateFor(ctx, draft, around);
  return async (tx) => {
    await flowHistory.base(tx, FLOW, revision);
    if (verdict.error === null) await adopt(tx, ctx, around.active, verdict.content, revision.note, commit);
    else await recordRefusal(tx, ctx.caller.actor, around.active, verdict.error);
  };
}

/** Takes the lock only to check the key and the base, and has let go of it before GitHub is called. */
export async function askForMerge(ctx: Context, files: FlowFiles, revision: Revision) {
  await change(ctx, 'flowPolicy:update', (tx) => flowHistory.base(tx, FLOW, revision));
  return ctx.openPullRequest(ctx, files, revision.note ?? null);
}

interface DraftInput {
  source: string;
  tests?: Maybe<readonly NamedSource[]>;
}

const draftOf = ({ source, tests }: DraftInput, { active }: Surroundings) => ({ source, tests: tests ?? active.tests });

export async function validateFlowPolicy(ctx: Context, input: DraftInput) {
  authorize(ctx.caller, 'flowPolicy:update');
  const around = await readSurroundings(ctx.db, ctx.caller.organizationId);
  return validateFor(ctx, draftOf(input, around), around);
}

export async function updateFlowPolicy(ctx: Context, input: DraftInput & Revision): Promise<FlowState> {
  authorize(ctx.caller, 'flowPolicy:update');
  const revision = { expectedVersion: input.expectedVersion, note: await remark(input.note, 'note') };
  let answer: Partial<FlowState> = {};
  await planned(ctx, async (around) => {
    const draft = draftOf(input, around);
    if (!around.synced) return propose(ctx, draft, around, revision);
    // The stored error is the branch's, so only this caller hears of a bad draft.
    const verdict = await validateFor(ctx, draft, around);
    const files = verdict.error === null && filesOf(verdict.content, around.custom);
    answer = { error: verdict.error, pullRequestUrl: files ? await askForMerge(ctx, files, revision) : null };
    return undefined;
  });
  return { ...(await readFlowPolicy(ctx)), ...answer };
}

export async function restoreFlowPolicy(ctx: Context, { version, ...revision }: Revision & { version: number }) {
  authorize(ctx.caller, 'flowPolicy:update');
  const reader = { db: ctx.db, organizationId: ctx.caller.organizationId };
  const { source, tests } = await flowHistory.numbered(reader, FLOW, version);
  return updateFlowPolicy(ctx, { ...revision, source, tests, note: revision.note ?? `Restores version ${version}` });
}

export async function setFlowEnforcement(ctx: Context, flowEnforced: boolean) {
  await change(ctx, 'settings:update', async (tx) => {
    if ((await readOrganization(tx.db, tx.organizationId)).flowEnforced === flowEnforced) return;
    await saveOrganization(tx, { flowEnforced });
    tx.record({
      type: 'ORGANIZATION_UPDATED',
      actor: ctx.caller.actor,
      subjectId: tx.organizationId,
      before: { flowEnforced: !flowEnforced },
      after: { flowEnforced },
    });
  });
  return flowEnforced;
}

/** Follows a change of credentials or settings with a new version, if a battery has gained or lost what it needs. */
export async function thenRefreshBatteries<T>(ctx: Context, pending: Promise<T>) {
  const result = await pending;
  await planned(
    ctx,
    async (around) => {
      const { active } = around;
      const moved = active.batteries.filter((was) => !isDeepStrictEqual(was.missing, missingOf(was, around)));
      if (moved.length === 0) return undefined;
      const note = `A credential or setting changed for ${moved.map(({ name }) => batteryPath(name)).join(', ')}`;
      return propose(ctx, active, around, { note }, active.commit);
    },
    (work) => ctx.ledger.write(ctx.caller.organizationId, work),
  );
  return result;
}

const isIncluded = ({ active }: Surroundings, name: string) =>
  active.batteries.some((battery) => battery.name === name);

export function cleanBattery({ name, source }: NamedSource) {
  if (name.length > 64 || !batteryName(batteryPath(name))) {
    throw badInput('name', 'must be up to 64 lower-case letters, digits and "-", and not start with "-"');
  }
  const battery = { name, source: cleanSource(source, 128, 'source') };
  try {
    needsOf(battery);
  } catch (error) {
    throw error instanceof FlowError ? badInput('source', error.message) : error;
  }
  return battery;
}

export function requireRoom(batteries: readonly NamedSource[]) {
  if (new Set(batteries.map(({ name }) => name)).size <= MAX_BATTERIES) return;
  throw new ApiError('TOO_LARGE', `There can be ${MAX_BATTERIES} batteries.`);
}

export async function saveBattery(tx: Transaction, actor: Actor, { custom }: Surroundings, battery: NamedSource) {
  const { organizationId } = tx;
  const { name, source } = battery;
  if (custom.some((own) => own.name === name && own.source === source)) return;
  await tx.db
    .insert(flowBatteries)
    .values({ organizationId, name, source })
    .onConflictDoUpdate({ target: [flowBatteries.organizationId, flowBatteries.name], set: { source } });
  tx.record({ type: 'FLOW_BATTERY_SET', actor, subjectId: organizationId, after: { name } });
}

export async function setFlowBattery(ctx: Context, input: NamedSource & { note?: Maybe<string> }): Promise<Battery> {
  const { actor, organizationId } = ctx.caller;
  authorize(ctx.caller, 'flowPolicy:update');
  const battery = cleanBattery(input);
  const { name, source } = battery;
  const note = (await remark(input.note, 'note')) ?? `Updates ${batteryPath(name)}`;
  let unsaved: Battery | undefined;
  await planned(ctx, async (around) => {
    const before = around.custom.find((own) => own.name === name);
    if (before?.source === source) return undefined;
    if (!before && SHIPPED.has(name)) throw badInput('name', 'is that of a shipped battery');
    const custom = [...around.custom.filter((own) => own !== before), battery];
    requireRoom(custom);
    const verdict = isIncluded(around, name) ? await validateFor(ctx, around.active, { ...around, custom }) : undefined;
    if (verdict && verdict.error !== null) throw badInput('source', verdict.error);
    if (verdict && around.synced) {
      const pullRequestUrl = await askForMerge(ctx, filesOf(verdict.content, custom), { note });
      unsaved = { ...describeBattery(before ?? battery, around), pullRequestUrl };
      return undefined;
    }
    return async (tx) => {
      await saveBattery(tx, actor, around, battery);
      if (verdict) await adopt(tx, ctx, around.active, verdict.content, note);
    };
  });
  return unsaved ?? describeBattery(battery, await readSurroundings(ctx.db, organizationId));
}

export const deleteFlowBattery = (ctx: Context, name: string) =>
  change(ctx, 'flowPolicy:update', async (tx) => {
    const { organizationId } = tx;
    const around = await readSurroundings(tx.db, organizationId);
    if (!around.custom.some((own) => own.name === name)) throw notFound('battery of your own named', name);
    if (isIncluded(around, name)) {
      throw new ApiError('CONFLICT', `The policy includes ${batteryPath(name)}. Take it out of "include" first.`);
    }
    await tx.db
      .delete(flowBatteries)
      .where(and(eq(flowBatteries.organizationId, organizationId), eq(flowBatteries.name, name)));
    tx.record({ type: 'FLOW_BATTERY_DELETED', actor: ctx.caller.actor, subjectId: organizationId, before: { name } });
    return name;
  });

import { z } from 'zod';
import { authorize } from '../../../auth/caller.ts';
import { ApiError, badInput } from '../../../common/errors.ts';
import { displayName, type Maybe, remark, text, validate, wholeNumber } from '../../../common/validate.ts';
import type { Transaction } from '../../../db/transaction.ts';
import { compileCondition } from '../../../engine/conditions.ts';
import type { Effect, Limit, Permission, Tier, Workflows } from '../../../engine/grid.ts';
import { change } from '../../../service/change.ts';
import type { Context } from '../../../service/context.ts';
import { requireAgent } from '../../agents/store.ts';
import type { Revision } from '../../versions/store.ts';
import { cellEdits, type Edit, edit, GRID, tierEdits, workflowEdits } from '../entries.ts';
import { readRows, readWorkflows, requireWorkflow } from '../read.ts';
import { editGrid, editsBackTo, gridHistory } from '../store.ts';

const MAX_WORKFLOWS = 100;
export const MAX_CEILINGS = 200;

interface PermissionInput {
  effect: Effect;
  limit?: Maybe<Limit>;
}

interface CeilingInput {
  workflow: string;
  permission: PermissionInput;
  when?: Maybe<string>;
}

export function cleanPermission({ effect, limit }: PermissionInput, field = 'permission'): Permission {
  if ((effect === 'LIMIT') !== Boolean(limit)) throw badInput(`${field}.limit`, 'is required for, and only for, LIMIT');
  if (effect !== 'LIMIT') return { effect };
  const max = validate(wholeNumber(0, 1e9), limit?.max, `${field}.limit.max`);
  const windowSeconds = validate(wholeNumber(1, 366 * 86_400), limit?.windowSeconds, `${field}.limit.windowSeconds`);
  return { effect, limit: { max, windowSeconds } };
}

async function revise(ctx: Context, revision: Revision, plan: (tx: Transaction) => Promise<Edit[]>) {
  const note = await remark(revision.note, 'note');
  return change(ctx, 'permissions:update', async (tx) =>
    editGrid(tx, ctx.caller.actor, await plan(tx), { note, expectedVersion: revision.expectedVersion }),
  );
}

async function readAgentRow(ctx: Context, tx: Transaction, reference: string) {
  const { id } = await requireAgent(tx.db, ctx.caller, reference);
  const [rowOf, workflows] = await Promise.all([readRows(tx, [id]), readWorkflows(tx)]);
  return { id, row: rowOf(id), workflows };
}

const workflowSchema = z.object({
  key: z.string().regex(/^[a-z][a-z0-9_]{0,63}$/, 'must be up to 64 lower-case letters, digits and underscores'),
  name: displayName,
});

export function newWorkflowEdits(workflows: Workflows, given: { key: string; name: string }) {
  const { key, name } = validate(workflowSchema, given);
  if (workflows.has(key)) throw new ApiError('CONFLICT', `The workflow ${key} exists already.`, 'key');
  if (workflows.size >= MAX_WORKFLOWS) throw new ApiError('TOO_LARGE', `There can be ${MAX_WORKFLOWS} workflows.`);
  return workflowEdits(key, name, 'DENY');
}

export const addWorkflow = (ctx: Context, args: Revision & { key: string; name: string }) =>
  revise(ctx, args, async (tx) => newWorkflowEdits(await readWorkflows(tx), args));

export function cleanCeiling(given: CeilingInput, field: string) {
  const when = validate(text(4096).trim().nullish(), given.when, `${field}.when`) || null;
  if (when) compileCondition(when, `${field}.when`);
  return { permission: cleanPermission(given.permission, `${field}.permission`), when };
}

/** Conditions are compiled before the lock is taken, so that no stop waits for them. */
export function setCeilings(ctx: Context, args: Revision & { ceilings: readonly CeilingInput[] }) {
  authorize(ctx.caller, 'permissions:update');
  if (args.ceilings.length > MAX_CEILINGS) {
    throw new ApiError('TOO_LARGE', `There can be ${MAX_CEILINGS} ceilings.`, 'ceilings');
  }
  const ceilings = args.ceilings.map((given, i) => cleanCeiling(given, `ceilings.${i}`));
  return revise(ctx, args, async (tx) => {
    const workflows = await readWorkflows(tx);
    const keys = args.ceilings.map(
      ({ workflow }, i) => requireWorkflow(workflows, workflow, `ceilings.${i}.workflow`).key,
    );
    return [...workflows.keys()].map((workflow) => {
      const own = ceilings.filter((_, i) => keys[i] === workflow);
      return edit('CEILINGS', workflow, own.length > 0 ? own : null);
    });
  });
}

export const setDefaultPermission = (
  ctx: Context,
  args: Revision & { workflow: string; permission: PermissionInput },
) =>
  revise(ctx, args, async (tx) => [
    edit('DEFAULT', requireWorkflow(await readWorkflows(tx), args.workflow).key, cleanPermission(args.permission)),
  ]);

export const setAgentPermission = (
  ctx: Context,
  args: Revision & { agentId: string; workflow: string; permission?: Maybe<PermissionInput> },
) =>
  revise(ctx, args, async (tx) => {
    const permission = args.permission ? cleanPermission(args.permission) : null;
    const { id, row, workflows } = await readAgentRow(ctx, tx, args.agentId);
    const { key } = requireWorkflow(workflows, args.workflow);
    return cellEdits(id, row, key, permission, workflows.keys());
  });

export const setAgentTier = (ctx: Context, args: Revision & { agentId: string; tier: Tier }) =>
  revise(ctx, args, async (tx) => {
    const { id, row, workflows } = await readAgentRow(ctx, tx, args.agentId);
    return tierEdits(id, row, args.tier, workflows.keys());
  });

export const restorePermissions = (ctx: Context, args: Revision & { version: number }) =>
  revise(ctx, { ...args, note: args.note ?? `Restores version ${args.version}` }, async (tx) => {
    await gridHistory.numbered(tx, GRID, args.version);
    return editsBackTo(tx, args.version);
  });

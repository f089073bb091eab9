import { z } from 'zod';
import { authorize } from '../../auth/caller.ts';
import { differences } from '../../common/differences.ts';
import { distinct } from '../../common/maps.ts';
import { displayName, optional, validate, wholeNumber } from '../../common/validate.ts';
import { batched } from '../../service/batched.ts';
import { change } from '../../service/change.ts';
import type { Context } from '../../service/context.ts';
import { issueKey } from '../keys/store.ts';
import { foundOrganization, readOrganization, saveOrganization } from './store.ts';

const domain = z
  .string()
  .trim()
  .toLowerCase()
  .transform((value) => value.replace(/^@/, ''))
  .pipe(
    z
      .string()
      .max(253)
      .regex(/^[a-z0-9-]+(\.[a-z0-9-]+)*$/, 'must be a domain such as example.com'),
  );

const changesSchema = z.object({
  name: optional(displayName),
  internalDomains: optional(z.array(domain).max(200).transform(distinct)),
  approvalAnswerSeconds: optional(wholeNumber(1, 30 * 86_400)),
  approvalUseSeconds: optional(wholeNumber(1, 30 * 86_400)),
  memoryHalfLifeSeconds: optional(wholeNumber(1, 2 ** 31 - 1)),
  argumentRetentionSeconds: optional(wholeNumber(0, 2 ** 31 - 1)),
  maxOpenApprovals: optional(wholeNumber(1, 1000)),
  yellsEnabled: optional(z.boolean()),
});

export const findOrganization = batched(async ({ db, caller }, ids: readonly string[]) => {
  const own = await readOrganization(db, caller.organizationId);
  return ids.map((id) => (id === own.id ? own : null));
});

export function createOrganization({ ledger, caller }: Context, name: string) {
  authorize(caller, 'organizations:create');
  const facts = { name: validate(displayName, name, 'name'), ownsServer: false };
  return foundOrganization(ledger, caller.actor, facts, (tx, organization) => ({
    organization,
    adminKey: issueKey(tx, caller.actor, { name: 'admin', role: 'ADMIN' }),
  }));
}

export function updateOrganization(ctx: Context, input: unknown) {
  return change(ctx, 'settings:update', async (tx) => {
    const before = await readOrganization(tx.db, tx.organizationId);
    const changes = differences(before, validate(changesSchema, input));
    if (!changes) return before;
    if (changes.after.argumentRetentionSeconds) authorize(ctx.caller, 'arguments:erase');
    tx.record({ type: 'ORGANIZATION_UPDATED', actor: ctx.caller.actor, subjectId: before.id, ...changes });
    return saveOrganization(tx, changes.after);
  });
}

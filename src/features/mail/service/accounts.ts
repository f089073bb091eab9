import { isDeepStrictEqual } from 'node:util';
import { and, eq, sql } from 'drizzle-orm';
import type { z } from 'zod';
import { authorize } from '../../../auth/caller.ts';
import { ApiError, badInput, notFound } from '../../../common/errors.ts';
import { newId } from '../../../common/ids.ts';
import { groupBy, present } from '../../../common/maps.ts';
import { type Maybe, validate } from '../../../common/validate.ts';
import { among } from '../../../db/columns.ts';
import { agentsUnder } from '../../../service/agents.ts';
import { batched } from '../../../service/batched.ts';
import { change } from '../../../service/change.ts';
import { collection } from '../../../service/collection.ts';
import type { Context } from '../../../service/context.ts';
import type { PageArgs } from '../../../service/paging.ts';
import { agents } from '../../agents/tables.ts';
import { accountAddress, accountChanges } from '../account-input.ts';
import { smtpTransport, withImap } from '../connect.ts';
import { sealSecret, UNSAVED } from '../login.ts';
import { accountAt, assign, removeFilters } from '../store.ts';
import { type MailAccount, type MailFilter, mailAccounts, mailAssignments, mailFilters } from '../tables.ts';

const READ = 'mailAccounts:read';
const UPDATE = 'mailAccounts:update';

type Changes = z.infer<typeof accountChanges>;

export const accountRows = collection<MailAccount>({
  noun: 'mail account',
  table: mailAccounts,
  scope: READ,
  orderBy: 'address',
});

const filterRows = collection<MailFilter>({ noun: 'filter', table: mailFilters, scope: READ, orderBy: 'id' });

export const listFilters = (ctx: Context, accountId: string, args: PageArgs) =>
  filterRows.page(ctx, args, eq(mailFilters.accountId, accountId));

const assignedTo = (organizationId: string, accountId: string) =>
  and(eq(mailAssignments.organizationId, organizationId), eq(mailAssignments.accountId, accountId));

export function listAssigned(ctx: Context, { organizationId, id }: MailAccount, args: PageArgs) {
  const ids = ctx.db
    .select({ id: mailAssignments.agentId })
    .from(mailAssignments)
    .where(assignedTo(organizationId, id));
  return agentsUnder('agents:read').page(ctx, args, sql`${agents.id} in ${ids}`);
}

export const accountOfAgent = batched(async (ctx, agentIds: readonly string[]) => {
  const rows = await ctx.db
    .select({ agentId: mailAssignments.agentId, account: mailAccounts })
    .from(mailAccounts)
    .innerJoin(
      mailAssignments,
      and(
        eq(mailAssignments.organizationId, mailAccounts.organizationId),
        eq(mailAssignments.accountId, mailAccounts.id),
      ),
    )
    .where(and(accountRows.visible(ctx), among(mailAssignments.agentId, agentIds)));
  const byAgent = groupBy(rows, ({ agentId }) => agentId);
  return agentIds.map((id) => byAgent.get(id)?.[0]?.account ?? null);
});

function logged(account: MailAccount) {
  const { address, imap, smtp, authentication, caCertificate, sendLimit, sendWindowSeconds, allowlist } = account;
  return { address, imap, smtp, authentication, caCertificate, sendLimit, sendWindowSeconds, allowlist };
}

/** Gives the secret, whose tokens this may have renewed. */
async function tryServers(ctx: Context, given: MailAccount) {
  const account = { ...given, revision: UNSAVED };
  await withImap(ctx, account, (imap) => imap.mailboxOpen('INBOX', { readOnly: true })).catch((error: Error) => {
    throw badInput('imap', error.message);
  });
  await (await smtpTransport(ctx, account)).verify().catch((error: Error & { code?: string }) => {
    const why = error.code === 'EAUTH' ? 'it refused the user or the secret.' : error.message.slice(0, 200);
    throw badInput('smtp', `Cannot sign in to the SMTP server: ${why}`);
  });
  return account.sealed;
}

/** The account as it is to be stored, tested if the way to it has changed. */
async function admit(ctx: Context, old: MailAccount, { password, oauth, allowDown, ...settings }: Changes) {
  const given = Object.entries(settings).filter(([, value]) => value !== undefined);
  const account: MailAccount = { ...old, ...Object.fromEntries(given), revision: old.revision + 1 };
  const secret = password ? { password } : oauth;
  if (!secret) {
    const way = ({ imap, smtp, caCertificate }: MailAccount) => [imap, smtp, caCertificate];
    if (old.sealed && isDeepStrictEqual(way(old), way(account))) return account;
    throw badInput('password', 'or oauth is required. A stored secret never follows a new server or certificate.');
  }
  account.authentication = password ? 'PASSWORD' : 'OAUTH2';
  account.sealed = sealSecret(ctx.vault, old.organizationId, old.id, secret);
  if (!allowDown) account.sealed = await tryServers(ctx, account);
  return account;
}

export async function addMailAccount(ctx: Context, input: { address: string }) {
  authorize(ctx.caller, UPDATE);
  const { organizationId, actor } = ctx.caller;
  const address = validate(accountAddress, input.address, 'address');
  const changes = validate(accountChanges, input);
  const blank: MailAccount = {
    organizationId,
    id: newId('MailAccount'),
    address,
    imap: present(changes.imap),
    smtp: present(changes.smtp),
    authentication: 'PASSWORD',
    sealed: '',
    caCertificate: null,
    sendLimit: 20,
    sendWindowSeconds: 3600,
    allowlist: null,
    revision: UNSAVED,
    createdAt: new Date(),
  };
  const account = await admit(ctx, blank, changes);
  return change(ctx, UPDATE, async (tx) => {
    const [added] = await tx.db
      .insert(mailAccounts)
      .values({ ...account, createdAt: tx.now })
      .onConflictDoNothing()
      .returning();
    if (!added) throw new ApiError('CONFLICT', `There is an account for ${address} already.`, 'address');
    tx.record({ type: 'MAIL_ACCOUNT_ADDED', actor, subjectId: added.id, after: logged(added) });
    return added;
  });
}

export async function updateMailAccount(ctx: Context, id: string, input: object) {
  authorize(ctx.caller, UPDATE);
  const { organizationId, actor } = ctx.caller;
  const at = accountAt({ organizationId, id });
  const [old] = await ctx.db.select().from(mailAccounts).where(at);
  if (!old) throw notFound('mail account', id);
  const account = await admit(ctx, old, validate(accountChanges, input));
  return change(ctx, UPDATE, async (tx) => {
    const { revision, sealed } = await accountRows.getIn(tx, id);
    if (revision !== old.revision) throw new ApiError('CONFLICT', `${old.address} was changed meanwhile. Try again.`);
    const secretChanged = account.sealed !== old.sealed;
    // Tokens may have been renewed since they were read.
    await tx.db
      .update(mailAccounts)
      .set(secretChanged ? account : { ...account, sealed })
      .where(at);
    const after = { ...logged(account), secretChanged };
    tx.record({ type: 'MAIL_ACCOUNT_UPDATED', actor, subjectId: id, before: logged(old), after });
    return account;
  });
}

export const removeMailAccount = (ctx: Context, id: string) =>
  change(ctx, UPDATE, async (tx) => {
    const { actor } = ctx.caller;
    const account = await accountRows.getIn(tx, id);
    const holders = await tx.db.select().from(mailAssignments).where(assignedTo(tx.organizationId, id));
    for (const { agentId } of holders) await assign(tx, actor, agentId, null);
    await tx.db.delete(mailAccounts).where(accountAt(account));
    tx.record({ type: 'MAIL_ACCOUNT_REMOVED', actor, subjectId: id, before: logged(account) });
    return id;
  });

export const assignMailAccount = (ctx: Context, agentId: string, accountId: Maybe<string>) =>
  change(ctx, UPDATE, async (tx) => {
    const agent = await agentsUnder(UPDATE).getIn(tx, agentId);
    await assign(tx, ctx.caller.actor, agent.id, accountId ? (await accountRows.getIn(tx, accountId)).id : null);
    return agent;
  });

export const clearMailFilters = (ctx: Context, agentId: string) =>
  change(ctx, UPDATE, async (tx) => {
    const agent = await agentsUnder(UPDATE).getIn(tx, agentId);
    return removeFilters(tx, ctx.caller.actor, eq(mailFilters.agentId, agent.id));
  });

import { and, eq } from 'drizzle-orm';
import { z } from 'zod';
import { callingAgent } from '../../../auth/caller.ts';
import { ApiError, badInput, notFound } from '../../../common/errors.ts';
import { newId } from '../../../common/ids.ts';
import { present } from '../../../common/maps.ts';
import { maskText } from '../../../common/secrets.ts';
import { identifier } from '../../../common/validate.ts';
import { change } from '../../../service/change.ts';
import type { Context } from '../../../service/context.ts';
import { refuseStopped } from '../../../service/facts.ts';
import { withImap } from '../connect.ts';
import { folderName, readFolders } from '../folders.ts';
import { accountOf, filtersOf, recordFilter, removeFilters } from '../store.ts';
import { type MailFilter, mailFilters, mailSweeps } from '../tables.ts';
import { mayTrash, phrase } from './mailbox-tools.ts';
import { type MailCall, mailTool } from './tool.ts';

const MAX_FILTERS = 50;

const own = ({ caller }: Context) => filtersOf(caller.organizationId, callingAgent(caller));

const shown = ({ id, criteria, destination, problem }: MailFilter) => ({ id, ...criteria, destination, problem });

async function addFilter(call: MailCall, criteria: MailFilter['criteria'], name: string | undefined) {
  const { ctx, account } = call;
  const { organizationId, actor, keyId } = ctx.caller;
  const agentId = callingAgent(ctx.caller);
  if (!name) throw badInput('destination', 'is required to add a filter');
  if (Object.keys(criteria).length === 0) throw badInput('arguments', 'must have from, to or subject');
  for (const [field, value] of Object.entries(criteria)) {
    if ((await maskText(value)) !== value) throw badInput(field, 'must not hold a credential');
  }
  const start = await withImap(
    ctx,
    account,
    async (imap) => {
      const destination = (await readFolders(imap)).destination(name, mayTrash(call));
      if (destination === 'INBOX') throw badInput('destination', 'must not be the inbox');
      const { uidValidity, uidNext } = await imap.mailboxOpen('INBOX', { readOnly: true });
      return { destination, uidValidity: Number(uidValidity), nextUid: uidNext };
    },
    call.signal,
  );
  return change(ctx, 'agent:act', async (tx) => {
    await refuseStopped(tx, agentId);
    if ((await accountOf(tx.db, organizationId, agentId))?.id !== account.id) {
      throw new ApiError('CONFLICT', "This agent's mail account was changed meanwhile.");
    }
    if ((await tx.db.$count(mailFilters, own(ctx))) >= MAX_FILTERS) {
      throw new ApiError('TOO_LARGE', `An agent can have at most ${MAX_FILTERS} filters.`);
    }
    const place = { organizationId, accountId: account.id };
    const facts = { id: newId('MailFilter'), agentId, keyId: present(keyId), problem: null, createdAt: tx.now };
    const filter = { ...place, ...facts, ...start, criteria };
    await tx.db.insert(mailFilters).values(filter);
    await tx.db
      .insert(mailSweeps)
      .values({ ...place, dueAt: tx.now })
      .onConflictDoNothing();
    recordFilter(tx, actor, filter, 'after');
    return shown(filter);
  });
}

function removeFilter(ctx: Context, id: string | undefined) {
  if (!id) throw badInput('id', 'is required to remove a filter');
  return change(ctx, 'agent:act', async (tx) => {
    await refuseStopped(tx, callingAgent(ctx.caller));
    if (!(await removeFilters(tx, ctx.caller.actor, and(own(ctx), eq(mailFilters.id, id)))))
      throw notFound('filter', id);
    return { removed: id };
  });
}

const listFilters = mailTool('mail__list_filters', z.strictObject({}), {
  run: async (_, { ctx }) => ({
    filters: (await ctx.db.select().from(mailFilters).where(own(ctx)).orderBy(mailFilters.id)).map(shown),
  }),
});

const contains = phrase.optional().describe('Text that this header must contain.');

const manageFilters = mailTool(
  'mail__manage_filters',
  z.strictObject({
    action: z.enum(['add', 'remove']),
    id: identifier.optional().describe('The filter to remove.'),
    from: contains,
    to: contains,
    subject: contains,
    destination: folderName.optional().describe('The folder for mail that matches.'),
  }),
  {
    run: ({ action, id, destination, ...criteria }, call) =>
      action === 'add' ? addFilter(call, criteria, destination) : removeFilter(call.ctx, id),
  },
);

export const FILTER_TOOLS = [listFilters, manageFilters];

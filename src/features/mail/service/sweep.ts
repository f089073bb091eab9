import { and, eq, lte, sql } from 'drizzle-orm';
import type { ImapFlow } from 'imapflow';
import { ApiError } from '../../../common/errors.ts';
import { present } from '../../../common/maps.ts';
import { repeat } from '../../../common/repeat.ts';
import { whyStopped } from '../../../engine/gates/stops.ts';
import type { Context, Services } from '../../../service/context.ts';
import { readAgentFacts } from '../../../service/facts.ts';
import { callTool } from '../../gateway/service/call.ts';
import { callerOfKey } from '../../keys/authenticator.ts';
import { withImap } from '../connect.ts';
import { findUids } from '../messages.ts';
import { accountAt } from '../store.ts';
import { type MailFilter, mailAccounts, mailFilters, mailSweeps } from '../tables.ts';

const ACCOUNTS_AT_ONCE = 16;
const MOVES_AT_ONCE = 100;
/** Well within the lease, so that two nodes never work on one account. */
const TURN_MS = 120_000;
const LEASE_SECONDS = 300;

type Sweep = typeof mailSweeps.$inferSelect;
type Progress = Partial<Pick<MailFilter, 'uidValidity' | 'nextUid' | 'problem'>>;

const inSeconds = (seconds: number) => sql`now() + make_interval(secs => ${seconds})`;

async function isStopped(ctx: Context, agentId: string) {
  const { facts, agent } = present((await readAgentFacts(ctx, [agentId]))[0]);
  return Boolean(whyStopped(facts.pauseAll, agent, facts.workflows));
}

const filterAt = ({ organizationId, id }: MailFilter) =>
  and(eq(mailFilters.organizationId, organizationId), eq(mailFilters.id, id));

const failure = (error: unknown): Progress => ({
  problem: error instanceof ApiError ? error.message : 'The inbox was not read.',
});

async function save({ ledger }: Services, filter: MailFilter, progress: Progress) {
  if (Object.entries(progress).every(([field, value]) => filter[field as keyof Progress] === value)) return;
  await ledger.write(filter.organizationId, async (tx) => {
    await tx.db.update(mailFilters).set(progress).where(filterAt(filter));
  });
}

/** All filters look at the same mail, or one that arrived between two of them would go to the later. */
async function arrivals(imap: ImapFlow, filters: Iterable<MailFilter>) {
  const inbox = await imap.mailboxOpen('INBOX', { readOnly: true });
  const [uidValidity, { uidNext }] = [Number(inbox.uidValidity), inbox];
  const matches = new Map<MailFilter, Promise<number[]>>();
  for (const filter of filters) {
    if (uidValidity !== filter.uidValidity || uidNext <= filter.nextUid) continue;
    matches.set(filter, findUids(imap, { ...filter.criteria, uid: `${filter.nextUid}:${uidNext - 1}` }));
  }
  // A search that the server refuses fails only its own filter.
  await Promise.allSettled(matches.values());
  /** What earlier filters have moved, or have yet to. */
  const taken = new Set<number>();
  return { uidValidity, uidNext, matches, taken };
}

type Inbox = Awaited<ReturnType<typeof arrivals>>;

/** Each move is its agent's call. One that has to wait is tried again; one that is refused leaves the message alone. */
async function runFilter(ctx: Context, filter: MailFilter, inbox: Inbox): Promise<Progress> {
  const { uidValidity, uidNext, matches, taken } = inbox;
  const { agentId, destination } = filter;
  const { signal } = ctx;
  if (uidValidity !== filter.uidValidity) {
    return { uidValidity, nextUid: uidNext, problem: 'The inbox was renumbered, so mail from before was passed over.' };
  }
  const uids = ((await matches.get(filter)) ?? []).filter((uid) => !taken.has(uid));
  // It may have been removed while earlier ones ran.
  if (uids.length > 0 && (await ctx.db.$count(mailFilters, filterAt(filter))) === 0) return {};
  for (const uid of uids) taken.add(uid);
  const progress: Progress = uids.length > 0 ? { problem: null } : {};
  for (const uid of uids.slice(0, MOVES_AT_ONCE)) {
    const move = { folder: 'INBOX', uid, uidValidity, destination };
    const { decision, result } = await callTool(ctx, { tool: 'mail__move', arguments: move, signal });
    if (!result.isError) continue;
    progress.problem = result.content.map((part) => ('text' in part ? part.text : '')).join(' ');
    const final = decision.outcome === 'ALLOW' || decision.outcome === 'DENY';
    if (!final || signal.aborted || (await isStopped(ctx, agentId))) return { ...progress, nextUid: uid };
    taken.delete(uid);
  }
  return { ...progress, nextUid: uids[MOVES_AT_ONCE] ?? uidNext };
}

async function runFilters(services: Services, sweep: Sweep, filters: MailFilter[], signal: AbortSignal) {
  const { db } = services;
  const { organizationId, accountId } = sweep;
  const active = new Map<MailFilter, Context>();
  for (const filter of filters) {
    try {
      const ctx = { ...services, caller: await callerOfKey(db, organizationId, filter.keyId), signal };
      if (!(await isStopped(ctx, filter.agentId))) active.set(filter, ctx);
    } catch (error) {
      await save(services, filter, failure(error));
    }
  }
  const [account] = await db
    .select()
    .from(mailAccounts)
    .where(accountAt({ organizationId, id: accountId }));
  if (!account || active.size === 0) return;
  const read = withImap(services, account, (imap) => arrivals(imap, active.keys()), signal);
  for (const [filter, ctx] of active) {
    await save(services, filter, await read.then((inbox) => runFilter(ctx, filter, inbox)).catch(failure));
    if (signal.aborted) return;
  }
}

async function sweepAccount(services: Services, sweep: Sweep, restSeconds: number, signal: AbortSignal) {
  const { db, ledger } = services;
  const { organizationId, accountId } = sweep;
  const ofAccount = and(eq(mailFilters.organizationId, organizationId), eq(mailFilters.accountId, accountId));
  const filters = await db.select().from(mailFilters).where(ofAccount).orderBy(mailFilters.id);
  await runFilters(services, sweep, filters, signal);

  const row = and(eq(mailSweeps.organizationId, organizationId), eq(mailSweeps.accountId, accountId));
  if (filters.length === 0) {
    await ledger.write(organizationId, async (tx) => {
      if ((await tx.db.$count(mailFilters, ofAccount)) === 0) await tx.db.delete(mailSweeps).where(row);
    });
  }
  await db
    .update(mailSweeps)
    .set({ dueAt: inSeconds(restSeconds) })
    .where(and(row, eq(mailSweeps.dueAt, sweep.dueAt)));
}

/** Runs the filters of the accounts that are due. Returns the function that ends this. */
export function startMailFilters(services: Services, restSeconds: number, onError: (error: unknown) => void) {
  const { db } = services;
  const turns = new Map<AbortController, Promise<unknown>>();

  async function claim() {
    const { organizationId, accountId, dueAt } = mailSweeps;
    const due = db
      .select({ organizationId, accountId })
      .from(mailSweeps)
      .where(lte(dueAt, sql`now()`))
      .orderBy(dueAt)
      .limit(ACCOUNTS_AT_ONCE - turns.size)
      .for('update', { skipLocked: true });
    const claimed = await db
      .update(mailSweeps)
      .set({ dueAt: inSeconds(LEASE_SECONDS) })
      .where(sql`(${organizationId}, ${accountId}) in ${due}`)
      .returning();
    for (const sweep of claimed) {
      const turn = new AbortController();
      const timer = setTimeout(() => turn.abort(), TURN_MS);
      const done = sweepAccount(services, sweep, restSeconds, turn.signal).catch(onError);
      turns.set(turn, done);
      void done.then(() => {
        clearTimeout(timer);
        turns.delete(turn);
      });
    }
  }

  const stop = repeat(1000, claim, onError);
  return async () => {
    await stop();
    for (const turn of turns.keys()) turn.abort();
    await Promise.all(turns.values());
  };
}

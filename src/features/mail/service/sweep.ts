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
import { accountOf } from '../store.ts';
import { type MailFilter, mailFilters, mailSweeps } from '../tables.ts';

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

async function arrivals(imap: ImapFlow, { criteria, nextUid, ...filter }: MailFilter) {
  const inbox = await imap.mailboxOpen('INBOX', { readOnly: true });
  const uidValidity = Number(inbox.uidValidity);
  const some = uidValidity === filter.uidValidity && inbox.uidNext > nextUid;
  const uids = some ? await findUids(imap, { ...criteria, uid: `${nextUid}:${inbox.uidNext - 1}` }) : [];
  return { uidValidity, uidNext: inbox.uidNext, uids };
}

/** Each move is its agent's call. One that has to wait is tried again; one that is refused leaves the message alone. */
async function runFilter(ctx: Context, filter: MailFilter): Promise<Progress> {
  const { organizationId, agentId, destination } = filter;
  const { signal } = ctx;
  const account = await accountOf(ctx.db, organizationId, agentId);
  if (account?.id !== filter.accountId || (await isStopped(ctx, agentId))) return {};
  const { uidValidity, uidNext, uids } = await withImap(ctx, account, (imap) => arrivals(imap, filter), signal);
  if (uidValidity !== filter.uidValidity) {
    return { uidValidity, nextUid: uidNext, problem: 'The inbox was renumbered, so mail from before was passed over.' };
  }
  const progress: Progress = uids.length > 0 ? { problem: null } : {};
  for (const uid of uids.slice(0, MOVES_AT_ONCE)) {
    const move = { folder: 'INBOX', uid, uidValidity, destination };
    const { decision, result } = await callTool(ctx, { tool: 'mail__move', arguments: move, signal });
    if (!result.isError) continue;
    progress.problem = result.content.map((part) => ('text' in part ? part.text : '')).join(' ');
    const final = decision.outcome === 'ALLOW' || decision.outcome === 'DENY';
    if (!final || signal.aborted || (await isStopped(ctx, agentId))) return { ...progress, nextUid: uid };
  }
  return { ...progress, nextUid: uids[MOVES_AT_ONCE] ?? uidNext };
}

async function sweepAccount(services: Services, sweep: Sweep, restSeconds: number, signal: AbortSignal) {
  const { db, ledger } = services;
  const { organizationId, accountId } = sweep;
  const ofAccount = and(eq(mailFilters.organizationId, organizationId), eq(mailFilters.accountId, accountId));
  const ids = await db.select({ id: mailFilters.id }).from(mailFilters).where(ofAccount).orderBy(mailFilters.id);
  for (const { id } of ids) {
    const at = and(ofAccount, eq(mailFilters.id, id));
    // It may have been removed while earlier ones ran.
    const [filter] = await db.select().from(mailFilters).where(at);
    if (!filter || signal.aborted) continue;
    const progress = await callerOfKey(db, organizationId, filter.keyId)
      .then((caller) => runFilter({ ...services, caller, signal }, filter))
      .catch((error): Progress => ({ problem: error instanceof ApiError ? error.message : 'The inbox was not read.' }));
    if (Object.entries(progress).every(([field, value]) => filter[field as keyof Progress] === value)) continue;
    await ledger.write(organizationId, async (tx) => void (await tx.db.update(mailFilters).set(progress).where(at)));
  }

  const row = and(eq(mailSweeps.organizationId, organizationId), eq(mailSweeps.accountId, accountId));
  if (ids.length === 0) {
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

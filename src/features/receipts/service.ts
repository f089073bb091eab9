import { and, eq, lt, lte, ne, or, sql } from 'drizzle-orm';
import { callingAgent } from '../../auth/caller.ts';
import { memoize, present } from '../../common/maps.ts';
import { identifier, type Maybe, validate, wholeNumber } from '../../common/validate.ts';
import type { Ledger } from '../../db/ledger.ts';
import { inPeriod } from '../../db/logs.ts';
import { agentsUnder } from '../../service/agents.ts';
import { batched } from '../../service/batched.ts';
import { collection, matching, whether } from '../../service/collection.ts';
import type { Context } from '../../service/context.ts';
import { mapPage, type PageArgs } from '../../service/paging.ts';
import { agents } from '../agents/tables.ts';
import { decisionColumns } from '../decisions/store.ts';
import { type Decision, decisions, results } from '../decisions/tables.ts';
import type { Intervention } from '../interventions/tables.ts';
import {
  type Address,
  type Confirmation,
  confirmStops,
  isStop,
  type Receipt,
  readReceipts,
  receiptId,
} from './store.ts';
import { stopReceipts } from './tables.ts';

const DEFAULT_LOOKBACK_SECONDS = 3600;

interface Gathering {
  confirmations: Confirmation[];
  answers: ReturnType<typeof confirmStops>;
}

const gatherings = memoize((_: Ledger) => new Map<string, Gathering>());

/** A whole fleet confirms a pause-all at once, so those that wait for the lock together share a transaction. */
function gather({ ledger, caller: { organizationId } }: Context) {
  const waiting = gatherings(ledger);
  const known = waiting.get(organizationId);
  if (known) return known;
  const confirmations: Confirmation[] = [];
  const close = () => waiting.get(organizationId)?.confirmations === confirmations && waiting.delete(organizationId);
  const answers = ledger.write(organizationId, (tx) => {
    close();
    return confirmStops(tx, confirmations);
  });
  const gathering = { confirmations, answers: answers.finally(close) };
  waiting.set(organizationId, gathering);
  return gathering;
}

export async function confirmStop(ctx: Context, id: string) {
  callingAgent(ctx.caller);
  const interventionId = validate(identifier, id, 'interventionId');
  const { confirmations, answers } = gather(ctx);
  const place = confirmations.push({ caller: ctx.caller, interventionId }) - 1;
  const answer = present((await answers)[place]);
  if (answer instanceof Error) throw answer;
  return answer;
}

// Neither is open to agents: all agents share one result of the pauseAll subscription.
const stoppedAgents = agentsUnder('interventions:read');
const allowedCalls = collection<Decision>({
  noun: 'decision',
  table: decisions,
  columns: decisionColumns,
  scope: 'decisions:read',
  orderBy: 'sequence',
  newestFirst: true,
});

const loadReceipt = batched(async ({ db, caller }, addresses: readonly Address[]) => {
  const confirmed = await readReceipts(db, caller.organizationId, addresses);
  return addresses.map((address): Receipt => ({ ...address, confirmedAt: confirmed.get(receiptId(address)) ?? null }));
});

const onlyIfStop = (intervention: Intervention) => (isStop(intervention) ? undefined : sql`false`);

export function listReceipts(ctx: Context, stop: Intervention, args: PageArgs & { confirmed?: Maybe<boolean> }) {
  const hasConfirmed = sql`exists (select from ${stopReceipts} as receipt
    where receipt.organization_id = ${stop.organizationId} and receipt.intervention_id = ${stop.id}
      and receipt.agent_id = ${agents.id})`;
  const concerned = stop.agentId
    ? eq(agents.id, stop.agentId)
    : or(hasConfirmed, and(ne(agents.status, 'RETIRED'), lte(agents.createdAt, stop.createdAt)));
  const page = stoppedAgents.page(ctx, args, onlyIfStop(stop), concerned, whether(args.confirmed, hasConfirmed));
  return mapPage(page, ({ id }) => loadReceipt(ctx, { interventionId: stop.id, agentId: id }));
}

export function listUnfinishedCalls(
  ctx: Context,
  stop: Intervention,
  args: PageArgs & { lookbackSeconds?: Maybe<number> },
) {
  const seconds = validate(
    wholeNumber(1, 7 * 86_400),
    args.lookbackSeconds ?? DEFAULT_LOOKBACK_SECONDS,
    'lookbackSeconds',
  );
  const at = stop.createdAt.getTime();
  return allowedCalls.page(
    ctx,
    args,
    onlyIfStop(stop),
    matching(decisions.agentId, stop.agentId),
    eq(decisions.outcome, 'ALLOW'),
    inPeriod(decisions, stop.organizationId, { since: new Date(at - seconds * 1000), until: new Date(at + 1) }),
    lt(decisions.eventSequence, stop.sequence),
    sql`not exists (select from ${results} as result
      where result.organization_id = ${stop.organizationId} and result.decision_id = ${decisions.id})`,
  );
}

import { and, eq, sql } from 'drizzle-orm';
import { sequenceOf, timeOf } from '../../common/ids.ts';
import { distinct, indexBy } from '../../common/maps.ts';
import { among } from '../../db/columns.ts';
import type { Db } from '../../db/database.ts';
import { inRange, type Range, readHead, readLastBefore } from '../../db/logs.ts';
import type { Reason, ReasonCode } from '../../engine/types.ts';
import { approvals } from '../approvals/tables.ts';
import { type CallStatus, decisions, results } from '../decisions/tables.ts';

/** Small enough that a write which waits behind a page, as on the embedded database, hardly notices. */
const PAGE_ENTRIES = 1000;
const PAGE_BYTES = 1024 * 1024;

/** What a replay needs of a decision. */
export interface Logged {
  sequence: number;
  id: string;
  at: number;
  eventSequence: number;
  agentId: string;
  sessionId: string;
  tool: string;
  /** Null once erased. */
  json: string | null;
  allowed: boolean;
  codes: readonly ReasonCode[];
  secrets: readonly string[];
  served: boolean;
  approvalId: string | null;
  /** It refused the retry of a call that had been allowed. */
  isRetry: boolean;
}

export interface LoggedResult {
  sequence: number;
  decisionId: string;
  createdAt: Date;
  status: CallStatus;
  tokens: number | null;
  costNanos: number | null;
}

/** The part of the decision log from `since` to its present end. */
export async function rangeSince(db: Db, organizationId: string, since: Date | null | undefined): Promise<Range> {
  const through = (await readHead(db, organizationId)).decisionSequence;
  const after = since ? await readLastBefore(db, decisions, organizationId, since) : 0;
  return { organizationId, after: Math.min(after, through), through };
}

const NONE: readonly never[] = [];

type Columns = [string, string, string, string, string, string, string, string, string, string, string];

/** Parts the columns of a row, and the rows. JSON holds neither as it is, and ids hold none. */
const [COLUMN, ROW] = ['\x1f', '\x1e'];

function parseRow(row: string): Logged {
  const [id, event, agentId, sessionId, tool, json, reasons, secrets, flow, approvalId, retry] = row.split(
    COLUMN,
  ) as Columns;
  return {
    sequence: sequenceOf(id),
    id,
    at: timeOf(id),
    eventSequence: Number(event),
    agentId,
    sessionId,
    tool: JSON.parse(tool),
    json: json || null,
    allowed: reasons === '',
    codes: reasons ? JSON.parse(reasons).map(({ code }: Reason) => code) : NONE,
    secrets: secrets ? JSON.parse(secrets) : NONE,
    served: flow !== '' && JSON.parse(flow).served === true,
    approvalId: approvalId || null,
    isRetry: retry !== '',
  };
}

/** Where a page must end for its arguments to stay within bounds. Their sizes are known without reading them. */
async function pageEnd(db: Db, range: Range) {
  const size = sql`octet_length(${decisions.arguments})`;
  const [whole] = await db.execute<{ fits: boolean | null }>(
    sql`select sum(${size}) <= ${PAGE_BYTES} as fits from ${decisions} where ${inRange(decisions, range)}`,
  );
  if (whole?.fits !== false) return range.through;
  const [end] = await db.execute<{ sequence: number }>(sql`
    select min(sequence)::float8 as sequence
    from (select sequence, sum(${size}) over (order by sequence) as bytes from ${decisions} where ${inRange(decisions, range)}) as sized
    where bytes > ${PAGE_BYTES}`);
  return end?.sequence ?? range.through;
}

/** A page comes as one text, since taking rows apart in the driver costs more than deciding them. */
async function readCalls(db: Db, range: Range) {
  const [page] = await db.execute<{ text: string | null }>(sql`
    select string_agg(concat_ws(chr(31), id, event_sequence, agent_id, session_id, to_json(tool_name), coalesce(arguments, ''),
      case when outcome = 'ALLOW' then '' else reasons end, coalesce(secrets, ''), coalesce(flow, ''), coalesce(approval_id, ''),
      case when request_id is not null and outcome <> 'ALLOW' and exists (
        select from decisions as first
        where first.organization_id = decisions.organization_id and first.session_id = decisions.session_id
          and first.request_id = decisions.request_id and first.sequence < decisions.sequence offset 0
      ) then 'retry' else '' end), chr(30)) as text
    from ${decisions} where ${inRange(decisions, range)}`);
  return page?.text?.split(ROW).map(parseRow) ?? [];
}

async function readApprovals(db: Db, organizationId: string, calls: readonly Logged[]) {
  const ids = distinct(calls.filter(({ approvalId }) => approvalId).map(({ approvalId }) => approvalId as string));
  if (ids.length === 0) return [];
  return db
    .select({ id: approvals.id, decisionId: approvals.decisionId, reasons: approvals.reasons })
    .from(approvals)
    .where(and(eq(approvals.organizationId, organizationId), among(approvals.id, ids)));
}

/** The next decisions and results of a range, in order, with the approvals that they name. */
export async function readPage(db: Db, { organizationId, after, through: last }: Range) {
  const through = await pageEnd(db, { organizationId, after, through: Math.min(last, after + PAGE_ENTRIES) });
  const range = { organizationId, after, through };
  const calls = await readCalls(db, range);
  const { sequence, decisionId, createdAt, status, tokens, costNanos } = results;
  // The log has no gaps, so a page that is full of decisions has no results.
  const ended: LoggedResult[] =
    calls.length === through - after
      ? []
      : await db
          .select({ sequence, decisionId, createdAt, status, tokens, costNanos })
          .from(results)
          .where(inRange(results, range));
  return {
    through,
    calls,
    entries: [...calls, ...ended].sort((a, b) => a.sequence - b.sequence),
    approvals: indexBy(await readApprovals(db, organizationId, calls), ({ id }) => id),
  };
}

export type Page = Awaited<ReturnType<typeof readPage>>;

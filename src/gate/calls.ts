import { and, desc, eq, sql } from 'drizzle-orm';
import { ApiError, notFound } from '../common/errors.ts';
import { rootCause } from '../common/logger.ts';
import { indexBy } from '../common/maps.ts';
import { TOOL_NAME } from '../common/names.ts';
import { among } from '../db/columns.ts';
import type { Transaction } from '../db/transaction.ts';
import { Case } from '../engine/case.ts';
import { type Demand, demandOf, judge, reconsider } from '../engine/decide.ts';
import { recipientsOf } from '../engine/recipients.ts';
import type { Verdict } from '../engine/types.ts';
import { appendDecision, decisionColumns, nextDecisionId } from '../features/decisions/store.ts';
import { type Decision, decisions } from '../features/decisions/tables.ts';
import { addTool } from '../features/tools/store.ts';
import { type CallJob, Deferral } from './jobs.ts';
import type { Batch, Memory } from './memory.ts';
import { flowRecord, lackOf } from './slices/flow.ts';
import { apply } from './slices/index.ts';

/** How many tools may be listed because an agent called them. */
const MAX_DISCOVERED_TOOLS = 500;
const MAX_LOGGED_RECIPIENTS = 100;

const requestKey = ({ sessionId, requestId }: { sessionId: string; requestId: string | null }) =>
  `${sessionId} ${requestId}`;

/** The first decision for each request id among these calls. */
export async function readFirstDecisions(tx: Transaction, calls: readonly CallJob[]) {
  const named = calls.filter(({ requestId }) => requestId !== null);
  if (named.length === 0) return new Map<string, Decision>();
  const column = (field: 'sessionId' | 'requestId') => tx.texts(named.map((call) => call[field]));
  // Nearly every id is new, so this cheap look comes first. Only the query for whole rows minds the organization.
  const seen = await tx.db.execute<{ sequence: number }>(sql`
    select sequence::float8 from unnest(${column('sessionId')}, ${column('requestId')}) as given(session, request),
    lateral (select sequence from decisions where session_id = session and request_id = request offset 0) as found`);
  if (seen.length === 0) return new Map<string, Decision>();
  const sequences = seen.map(({ sequence }) => sequence);
  const rows: Decision[] = await tx.db
    .select(decisionColumns)
    .from(decisions)
    .where(and(eq(decisions.organizationId, tx.organizationId), among(decisions.sequence, sequences)))
    .orderBy(desc(decisions.sequence));
  return indexBy(rows, requestKey);
}

/** Taken from the masked arguments, since a secret can stand where an address should. */
function loggedRecipients(memory: Memory, call: CallJob) {
  const names = memory.tools.get(call.tool)?.recipientArguments;
  if (!names) return null;
  const recipients = recipientsOf(call.logged === call.json ? call.arguments : JSON.parse(call.logged), names);
  return recipients.slice(0, MAX_LOGGED_RECIPIENTS).map((recipient) => recipient.slice(0, 320));
}

function log(tx: Transaction, memory: Memory, call: CallJob, verdict: Verdict) {
  return appendDecision(tx, {
    id: nextDecisionId(tx),
    agentId: call.agentId,
    sessionId: call.sessionId,
    keyId: call.keyId,
    requestId: call.requestId,
    toolName: call.tool,
    workflow: verdict.workflow,
    outcome: verdict.outcome,
    wouldHaveBeen: verdict.wouldHaveBeen,
    reasons: verdict.reasons,
    retryAt: verdict.retryAt === null ? null : new Date(verdict.retryAt),
    approvalId: verdict.approvalId,
    grantId: verdict.outcome === 'ALLOW' ? verdict.grantId : null,
    units: verdict.units,
    recipients: loggedRecipients(memory, call),
    secrets: call.secrets.length > 0 ? call.secrets : null,
    gridVersion: memory.gridVersion,
    flowVersion: verdict.flowVersion,
    flow: flowRecord(call, verdict),
    eventSequence: tx.head.eventSequence,
    arguments: call.logged,
    argumentsHash: call.loggedHash,
    callHash: call.requestId !== null && call.logged !== call.json ? call.hash : null,
  });
}

/** Lists an unknown tool, so that an administrator can adopt it. A stopped agent's calls list nothing. */
function discoverTool(tx: Transaction, memory: Memory, call: CallJob, verdict: Verdict) {
  const tool = memory.tools.get(call.tool);
  if (!tool || tool.listed || memory.discoveredTools >= MAX_DISCOVERED_TOOLS || !TOOL_NAME.test(call.tool)) return;
  if (verdict.reasons[0]?.code !== 'UNKNOWN_TOOL' && !verdict.wouldHaveBeen) return;
  addTool(tx, call.caller.actor, { name: call.tool, description: null, discovered: true });
  tool.listed = true;
  memory.discoveredTools++;
}

function answerRetry(tx: Transaction, memory: Memory, call: CallJob, first: Decision) {
  if (first.toolName !== call.tool || (first.callHash ?? first.argumentsHash) !== call.hash) {
    return new ApiError('CONFLICT', 'This requestId was already used for a different call.', 'requestId');
  }
  // Its label was spared on the server's word, so nobody may run it again without the remedy.
  if (first.flow?.inputSanitizer || first.flow?.outputSanitizer || first.flow?.withheld) {
    return new ApiError('CONFLICT', 'The server has already run this call. Use a new requestId.', 'requestId');
  }
  const refusal = first.outcome === 'ALLOW' && reconsider(memory, memory, call, tx.now.getTime());
  return refusal ? log(tx, memory, call, refusal) : first;
}

/** What the calls depend on, and their cases. A call for which this fails will fail again, alone, when it is decided. */
export function openCases(memory: Memory, calls: readonly CallJob[], now: number) {
  const demands: Demand[] = [];
  const cases = new Map<CallJob, Case>();
  for (const call of calls) {
    try {
      const opened = new Case(memory, memory, call, now);
      demands.push(demandOf(opened));
      cases.set(call, opened);
    } catch {}
  }
  return { demands, cases };
}

export function settleCall(
  batch: Batch,
  call: CallJob,
  firstDecisions: Map<string, Decision>,
  opened: Case | undefined,
) {
  const { tx, memory } = batch;
  if (memory.sessions.get(call.sessionId)?.agentId !== call.agentId) return notFound('session', call.sessionId);
  if (call.previous && !call.previous.job.settled) return new Deferral();
  const first = call.requestId !== null && firstDecisions.get(requestKey(call));
  if (first) return answerRetry(tx, memory, call, first);

  let verdict: Verdict;
  try {
    verdict = judge(opened ?? new Case(memory, memory, call, tx.now.getTime()));
  } catch (error) {
    // Deciding changes nothing, so the rest of the batch can go on.
    return rootCause(error);
  }
  const lack = lackOf(memory, call, verdict);
  if (lack) return new Deferral(lack);
  apply(batch, call, verdict);
  const decision = log(tx, memory, call, verdict);
  if (call.requestId !== null) firstDecisions.set(requestKey(call), decision);
  discoverTool(tx, memory, call, verdict);
  const { remedy } = verdict.flow;
  return remedy ? { ...decision, remedy } : decision;
}

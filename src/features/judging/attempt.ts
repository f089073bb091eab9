import { and, eq } from 'drizzle-orm';
import { ApiError } from '../../common/errors.ts';
import { sequenceOf } from '../../common/ids.ts';
import { present } from '../../common/maps.ts';
import type { Outbound } from '../../common/outbound.ts';
import type { Db } from '../../db/database.ts';
import type { Vault } from '../credentials/vault.ts';
import { decisions } from '../decisions/tables.ts';
import { askModel, forTheRecord, ModelFailure } from '../models/ask.ts';
import { requireModel } from '../models/store.ts';
import { policyHistory } from '../policies/store.ts';
import { ruleHistory } from '../rules/store.ts';
import { MAX_OUTPUT_TOKENS, questionFor, verdictIn } from './question.ts';
import { LEASE_SECONDS, reserve } from './store.ts';
import type { Judgement, JudgementStatus } from './tables.ts';

export interface Means {
  db: Db;
  vault: Vault;
  outbound: Outbound;
}

export interface Finding {
  /** PENDING asks for another attempt. */
  status: JudgementStatus;
  reason: string;
  tokens?: number;
  policyVersionId?: string;
}

const MAX_ATTEMPTS = 3;

/** A longer call fails, since a part that was cut off could hold the violation. */
const MAX_CALL_LENGTH = 100_000;

const failed = (reason: string): Finding => ({ status: 'FAILED', reason });

async function consult(
  means: Means,
  { organizationId, attempts }: Judgement,
  { mostTokens, ...question }: ReturnType<typeof questionFor>,
  signal: AbortSignal,
): Promise<Finding> {
  const model = await requireModel(means.db, organizationId);
  const cap = model.judgingTokensPerDay;
  const spend = await reserve(means.db, organizationId, mostTokens, cap);
  if (!spend) {
    const reason = `The call was not judged: it may take ${mostTokens} tokens, more than is left of today's ${cap}.`;
    return { status: 'CAPPED', reason };
  }
  let tokens = mostTokens;
  try {
    const limits = { maxOutputTokens: MAX_OUTPUT_TOKENS, timeoutSeconds: LEASE_SECONDS - 15, retries: 0, signal };
    const { text, finishReason, usage } = await askModel(means, model, { ...question, ...limits });
    const counts = [usage.inputTokens ?? 0, usage.outputTokens ?? 0];
    if (counts.every((count) => count > 0 && count < 2 ** 31)) tokens = Math.ceil(counts.reduce((a, b) => a + b));
    const verdict = finishReason === 'stop' && verdictIn(text);
    if (!verdict)
      return { ...failed(`The model's answer was not a verdict (it ended with "${finishReason}").`), tokens };
    return {
      status: verdict.violation ? 'VIOLATED' : 'PASSED',
      reason: await forTheRecord(verdict.reason, 1000),
      tokens,
    };
  } catch (error) {
    if (signal.aborted) return { status: 'PENDING', reason: 'The server stopped before an answer came.', tokens };
    if (!(error instanceof ApiError)) throw error;
    // Any other refusal came before the request.
    const { passing, free } = error instanceof ModelFailure ? error : { passing: false, free: true };
    if (free) tokens = 0;
    return { status: passing && attempts < MAX_ATTEMPTS ? 'PENDING' : 'FAILED', reason: error.message, tokens };
  } finally {
    await spend(tokens);
  }
}

/** Has the model read a leased judgement's call against its rule's policy, as both are now. */
export async function attempt(means: Means, judgement: Judgement, signal: AbortSignal): Promise<Finding> {
  const { db } = means;
  const { organizationId, ruleId, decisionId } = judgement;
  if (judgement.attempts > MAX_ATTEMPTS) return failed(`None of ${MAX_ATTEMPTS} attempts came to an end.`);
  const rule = await ruleHistory.latest({ db, organizationId }, ruleId);
  if (!rule?.enabled || !rule.judged) return { status: 'CANCELLED', reason: 'The rule no longer has calls judged.' };
  const policy = present(await policyHistory.latest({ db, organizationId }, present(rule.policyId)));
  const [call] = await db
    .select({ tool: decisions.toolName, masked: decisions.arguments })
    .from(decisions)
    .where(and(eq(decisions.organizationId, organizationId), eq(decisions.sequence, sequenceOf(decisionId))));
  if (!call?.masked) return failed("The call's arguments were erased before it was judged.");
  if (call.masked.length > MAX_CALL_LENGTH) return failed(`The arguments are over ${MAX_CALL_LENGTH} characters.`);
  try {
    const finding = await consult(means, judgement, questionFor(policy, call.tool, call.masked), signal);
    return { ...finding, policyVersionId: policy.id };
  } catch (error) {
    if (error instanceof ApiError) return failed(error.message);
    throw error;
  }
}

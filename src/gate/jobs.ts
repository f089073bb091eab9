import type { Caller } from '../auth/caller.ts';
import { callingAgent } from '../auth/caller.ts';
import { sha256 } from '../common/hash.ts';
import { present } from '../common/maps.ts';
import type { ReplyLimits } from '../common/post-json.ts';
import { screen } from '../common/secrets.ts';
import { identifier, type Maybe, validate } from '../common/validate.ts';
import { canonicalArguments } from '../engine/arguments.ts';
import type { Question } from '../engine/flow/index.ts';
import type { Call, Remedy } from '../engine/types.ts';
import type { CallResult, Decision } from '../features/decisions/tables.ts';

export interface CallInput {
  sessionId: string;
  tool: string;
  arguments?: unknown;
  requestId?: Maybe<string>;
}

export interface CallJob extends Call {
  kind: 'call';
  caller: Caller;
  keyId: string | null;
  requestId: string | null;
  /** The canonical arguments, as sent. Never stored. */
  json: string;
  /** The same with secrets masked, and its hash. Set by `screenCalls`. */
  logged: string;
  loggedHash: string;
  answers?: Map<string, unknown>;
  /** How often externals have been asked about it. */
  rounds: number;
  /** The call that must be decided before this one. */
  previous?: { job: CallJob; answered: Promise<unknown> };
  settled: boolean;
  witnessed?: true;
}

export interface Report extends Pick<CallResult, 'decisionId' | 'status' | 'tokens' | 'costNanos'> {
  /** Given by the server for a call that it ran. It reports once, and nobody else may, so nothing has to be read. */
  ran?: Decision;
}

export interface ReportJob extends Report {
  kind: 'report';
  caller: Caller;
  keyId: string | null;
  agentId: string;
}

/** A decision, with what the server must do if it runs the tool. */
export type Decided = Decision & { remedy?: Remedy };

/** Why a call cannot be decided yet: it lacks answers, or with no questions, its turn. */
export class Deferral {
  constructor(readonly lack?: { questions: readonly Question[]; limits: ReplyLimits }) {}
}

export type Job = CallJob | ReportJob;

/** Refuses bad input before it can share a batch with good calls. */
export function callJob(caller: Caller, input: CallInput, agentId = callingAgent(caller)): CallJob {
  const { value, json } = canonicalArguments(input.arguments);
  return {
    kind: 'call',
    caller,
    keyId: caller.keyId,
    agentId,
    sessionId: validate(identifier, input.sessionId, 'sessionId'),
    tool: validate(identifier, input.tool, 'tool'),
    requestId: typeof input.requestId === 'string' ? validate(identifier, input.requestId, 'requestId') : null,
    arguments: value,
    json,
    secrets: [],
    logged: '',
    loggedHash: '',
    hash: '',
    served: false,
    rounds: 0,
    settled: false,
  };
}

/** Finds and masks secrets, also in a tool's name, which a model can make up. */
export async function screenCalls(calls: readonly CallJob[]) {
  const names = [...new Set(calls.map(({ tool }) => tool))];
  const screened = await screen([...calls.map(({ json }) => json), ...names.map((name) => JSON.stringify(name))]);
  const leakyNames = new Map<string, string>();
  names.forEach((name, i) => {
    const { json, secrets } = present(screened[calls.length + i]);
    if (secrets.length > 0) leakyNames.set(name, JSON.parse(json));
  });
  calls.forEach((call, i) => {
    const { json, secrets } = present(screened[i]);
    call.tool = leakyNames.get(call.tool) ?? call.tool;
    call.secrets = secrets;
    call.logged = json;
    call.loggedHash = sha256(json);
    call.hash = json === call.json ? call.loggedHash : sha256(call.json);
  });
}

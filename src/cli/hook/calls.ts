import { CheckreinError } from '../../client/request.ts';
import { brief, hasNews } from './briefing.ts';
import { throughGateway } from './gateway.ts';
import { keepDecision, takeDecision } from './ledger.ts';
import { forbiddenIn } from './protected.ts';
import { type Hook, type HookInput, type HookOutput, isObject, type ToolInput } from './protocol.ts';
import { sessionOf } from './session.ts';

const POLL_MS = 500;
const MAX_ARGUMENT_BYTES = 2 ** 20;
const MAX_PAGES = 20;
const LOOKBACK_MS = 3_600_000;

interface Decision {
  id: string;
  outcome: string;
  reasons: { code: string; message: string }[];
  approval: { id: string; comment: string | null } | null;
  agent: { contextRevision: number };
}

interface Control {
  status: string;
  reason: string | null;
  intervention: { id: string } | null;
  pauseAll: { paused: boolean; intervention: { id: string } | null };
}

interface AllowedCall {
  id: string;
  requestId: string | null;
  result: { status: string } | null;
}

const CONTROL = 'agent { control { status reason intervention { id } pauseAll { paused intervention { id } } } }';
const FINAL_REASONS = ['AGENT_KILLED', 'AGENT_RETIRED', 'SESSION_ENDED'];

const deny = (reason: string): HookOutput => ({
  hookSpecificOutput: {
    hookEventName: 'PreToolUse',
    permissionDecision: 'deny',
    permissionDecisionReason: `Checkrein: ${reason}`,
  },
});

const endRun = (reason: string): HookOutput => ({ continue: false, stopReason: `Checkrein: ${reason}` });

function toolInput(input: HookInput & Partial<ToolInput>): ToolInput {
  const { tool_name, tool_use_id, tool_input } = input;
  if (typeof tool_name !== 'string' || typeof tool_use_id !== 'string' || !isObject(tool_input)) {
    throw new Error("The hook's input must have tool_name, tool_use_id and tool_input.");
  }
  return { ...input, tool_name, tool_use_id, tool_input };
}

/** The newest allowed call that passes the test; null if there is none, and undefined if there are too many to tell. */
async function findAllowed({ ask }: Hook, filter: object, test: (call: AllowedCall) => boolean) {
  const query = `query($sessionId: ID, $tool: String, $since: DateTime, $first: Int, $after: String) {
    decisions(outcome: ALLOW, sessionId: $sessionId, tool: $tool, since: $since, first: $first, after: $after) {
      nodes { id requestId result { status } } pageInfo { hasNextPage endCursor } } }`;
  type Page = { decisions: { nodes: AllowedCall[]; pageInfo: { hasNextPage: boolean; endCursor: string } } };
  let after: string | undefined;
  for (let page = 0; page < MAX_PAGES; page++) {
    const { nodes, pageInfo } = (await ask<Page>(query, { ...filter, first: page ? 100 : 10, after })).decisions;
    const found = nodes.find(test);
    if (found || !pageInfo.hasNextPage) return found ?? null;
    after = pageInfo.endCursor;
  }
  return undefined;
}

/** A hook cannot abort a tool, so it confirms a stop only once every recent call is known to have ended. */
async function confirmIfIdle(hook: Hook, { status, intervention, pauseAll }: Control) {
  const stops = [status !== 'ACTIVE' && intervention?.id, pauseAll.paused && pauseAll.intervention?.id].filter(Boolean);
  if (stops.length === 0) return;
  const since = new Date(Date.now() - LOOKBACK_MS);
  if ((await findAllowed(hook, { since }, ({ result }) => !result || result.status === 'UNKNOWN')) !== null) return;
  for (const id of stops) await hook.ask('mutation($id: ID!) { confirmStop(interventionId: $id) { id } }', { id });
}

async function obey(hook: Hook, control: Control) {
  // A receipt that cannot be given must not keep a killed run alive.
  await confirmIfIdle(hook, control).catch((error) => console.error(`The stop is not confirmed: ${error.message}`));
  return ['KILLED', 'RETIRED'].includes(control.status) ? endRun(control.reason ?? control.status) : undefined;
}

/** Refuses a call that met a stop. A pause-all can hide a kill, so the agent's own state is read too. */
async function stopped(hook: Hook, reason: string, final = false): Promise<HookOutput> {
  const ending = await hook
    .ask<{ viewer: { agent: { control: Control } | null } }>(`{ viewer { ${CONTROL} } }`)
    .then(({ viewer }) => viewer.agent && obey(hook, viewer.agent.control))
    .catch(() => undefined);
  return { ...deny(reason), ...(final ? endRun(reason) : ending) };
}

/** The approval's status once it is answered, or at the deadline. */
async function answerTo({ ask, deadline }: Hook, id: string) {
  const query = 'query($id: ID!) { node(id: $id) { ... on Approval { status } } }';
  while (Date.now() < deadline) {
    const { status } = (await ask<{ node: { status: string } }>(query, { id })).node;
    if (status !== 'PENDING') return status;
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
  return 'PENDING';
}

async function decide(hook: Hook, call: ToolInput, sessionId: string, requestId: string) {
  const query = `mutation($input: CheckInput!) {
    check(input: $input) { id outcome reasons { code message } approval { id comment } agent { contextRevision } } }`;
  const input = { sessionId, requestId, tool: call.tool_name, arguments: call.tool_input };
  return (await hook.ask<{ check: Decision }>(query, { input })).check;
}

export async function beforeCall(hook: Hook, input: HookInput): Promise<HookOutput | undefined> {
  const call = toolInput(input);
  // The server would refuse it too, and the search for paths cannot be cut short by the deadline.
  if (Buffer.byteLength(JSON.stringify(call.tool_input)) > MAX_ARGUMENT_BYTES) {
    throw new Error('Its arguments are larger than 1 MiB.');
  }
  const forbidden = forbiddenIn(call, hook.protect);
  if (forbidden) return deny(`This call names ${forbidden}, which is closed to agents; do not look for a way around.`);
  if (throughGateway(hook, call)) return undefined;

  let sessionId: string;
  try {
    sessionId = await sessionOf(hook, call);
  } catch (error) {
    if (!(error instanceof CheckreinError && ['PAUSED', 'FORBIDDEN'].includes(error.code))) throw error;
    return stopped(hook, error.message);
  }

  let decision = await decide(hook, call, sessionId, call.tool_use_id);
  while (decision.outcome === 'ASK' && decision.approval) {
    const { id } = decision.approval;
    const status = await answerTo(hook, id);
    if (status === 'PENDING')
      return deny(`This call still waits for a person (${id}); send the same call again later.`);
    if (status === 'EXPIRED') return deny(`The approval of this call (${id}) has expired.`);
    decision = await decide(hook, call, sessionId, `${call.tool_use_id}/${id}`);
  }

  const { outcome, reasons, approval, agent } = decision;
  const reason = reasons.map(({ message }) => message).join(' ');
  const final = reasons.some(({ code }) => FINAL_REASONS.includes(code));
  if (final || outcome === 'PAUSED') return stopped(hook, reason, final);
  if (reasons.some(({ code }) => code === 'NOT_ONBOARDED')) {
    const advice = 'The policies come with this refusal, and are acknowledged for you; read them and call again.';
    return brief(hook, call, deny(`${reason} ${advice}`));
  }
  if (outcome === 'ALLOW') keepDecision(hook, call, decision.id);
  const output = outcome === 'ALLOW' ? commented(approval?.comment) : deny(reason);
  // The decision stands even if the news must wait for the next call.
  return hasNews(hook, call, agent.contextRevision) ? brief(hook, call, output).catch(() => output) : output;
}

function commented(comment: string | null | undefined): HookOutput | undefined {
  if (!comment) return undefined;
  const additionalContext = `Checkrein: A person approved this call, with the comment: ${comment}`;
  return { hookSpecificOutput: { hookEventName: 'PreToolUse', additionalContext } };
}

function statusOf({ hook_event_name, tool_name, tool_input, tool_response, is_interrupt }: ToolInput) {
  if (is_interrupt || tool_response?.interrupted) return 'UNKNOWN';
  if (hook_event_name === 'PostToolUseFailure') return 'FAILED';
  const goesOn = tool_name === 'Monitor' || tool_input.run_in_background || tool_response?.backgroundTaskId;
  return goesOn ? 'UNKNOWN' : 'SUCCEEDED';
}

async function loggedDecision(hook: Hook, call: ToolInput) {
  const filter = { sessionId: await sessionOf(hook, call), tool: call.tool_name };
  const decision = await findAllowed(hook, filter, ({ requestId }) => requestId?.split('/')[0] === call.tool_use_id);
  if (!decision) throw new Error('No allowed call matches this result.');
  return decision.id;
}

export async function afterCall(hook: Hook, input: HookInput) {
  const call = toolInput(input);
  if (throughGateway(hook, call)) return undefined;
  const decisionId = takeDecision(hook, call) || (await loggedDecision(hook, call));
  const { reportResult } = await hook.ask<{ reportResult: { agent: { control: Control } } }>(
    `mutation($input: ReportResultInput!) { reportResult(input: $input) { ${CONTROL} } }`,
    { input: { decisionId, status: statusOf(call) } },
  );
  const ending = await obey(hook, reportResult.agent.control);
  return ending ?? (hasNews(hook, call) ? brief(hook, call) : undefined);
}

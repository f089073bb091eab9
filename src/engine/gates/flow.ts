import { present } from '../../common/maps.ts';
import { type Case, type Gate, PASS } from '../case.ts';
import {
  type Answers,
  authorityQuestion,
  coverage,
  type FlowCall,
  type FlowPolicy,
  type Gap,
  idOf,
  type Judgement,
  judge,
  type Label,
  type Plan,
  type Question,
  type Ruling,
  readAuthorityReply,
  readInputReply,
  release,
  type Sanitizer,
  sanitizerQuestion,
} from '../flow/index.ts';
import { audienceOf } from '../flow/label.ts';
import { collectionOf } from '../flow/lists.ts';
import { quote } from '../flow/source.ts';
import type { Call, Finding, Passage, Remedy, SessionFlow } from '../types.ts';

interface Scene {
  policy: FlowPolicy;
  session: SessionFlow;
  call: Call;
  answers: Answers;
}

const FREE: Passage = { findings: PASS };
const NO_ANSWERS: Answers = new Map();
const MAX_REASON = 300;

const finding = (outcome: 'DENY' | 'ASK', message: string): Finding => ({ outcome, code: 'FLOW', message });
const refusal = (message: string): Passage => ({ findings: [finding('DENY', message)] });

const inquiry = (questions: readonly Question[]): Passage => ({
  ...refusal("The flow policy's externals left questions about this call open; try again."),
  questions,
});

const isHuman = ({ authority }: Plan['approvals'][number]) => authority.binding?.builtin === 'hitl';
const isAsked = ({ authority }: Plan['approvals'][number]) => authority.binding?.url !== undefined;

export const mayAskPerson = (policy: FlowPolicy) =>
  policy.authorities.some(({ binding }) => binding?.builtin === 'hitl');

/** The session's policy, if it says anything about the tool. Other calls need no label. */
export function governingPolicy({ flowVersion, call, tool }: Case) {
  const policy = flowVersion?.policy;
  return policy && coverage(policy, call.tool, tool.upstreamName).by !== 'noop' ? policy : undefined;
}

/** What is wrong, and which earlier calls made it so. */
function problemOf({ call, session }: Scene, gap: Gap) {
  // These kinds quote the arguments, and a reason is stored.
  const mayQuoteSecret = call.secrets.length > 0 && ['audience', 'membership', 'arguments'].includes(gap.kind);
  const problem = mayQuoteSecret ? `The call does not meet what its rule requires of its ${gap.kind}.` : gap.problem;
  const dimension = gap.kind === 'membership' ? 'audience' : gap.kind;
  const causes = session.causes.filter((cause) => cause.dimension === dimension).map(({ by }) => by);
  return causes.length > 0 ? `${problem} This session was narrowed by ${causes.join(' and ')}.` : problem;
}

function denial(scene: Scene, { gaps, offers }: Judgement): Passage {
  const remarks = [
    offers.some(({ kind }) => kind === 'sanitize-input') &&
      !scene.call.served &&
      'A sanitizer could clean it, but only where this server runs the tool.',
    offers.some(({ kind }) => kind === 'accept') && 'No authority that could approve it can be reached.',
  ].filter(Boolean);
  return { findings: gaps.map((gap) => finding('DENY', [problemOf(scene, gap), gap.help, ...remarks].join(' '))) };
}

const KINDS = ['sanitize-output', 'withhold', 'accept'];

/** The plan that troubles the fewest, and then spares the label most. */
function bestPlan({ call }: Scene, { offers }: Judgement) {
  const burden = ({ approvals }: Plan) => (approvals.some(isHuman) ? 2 : Number(approvals.some(isAsked)));
  const answers = (approval: Plan['approvals'][number]) =>
    isHuman(approval) || isAsked(approval) || approval.authority.binding?.builtin === 'approve';
  return offers
    .filter((offer): offer is Plan => offer.kind !== 'sanitize-input')
    .filter(({ kind, approvals }) => (call.served || kind === 'accept') && approvals.every(answers))
    .sort((a, b) => burden(a) - burden(b) || KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind))[0];
}

/** Nothing, once every authority behind a URL has approved. */
function objection(scene: Scene, { approvals }: Plan, subject: FlowCall): Passage | undefined {
  const open: Question[] = [];
  for (const approval of approvals.filter(isAsked)) {
    const question = present(authorityQuestion(approval, subject));
    if (!scene.answers.has(question.key)) {
      open.push(question);
      continue;
    }
    const reply = readAuthorityReply(scene.answers.get(question.key));
    if ('ruling' in reply && reply.ruling === 'approve') continue;
    const reason = 'reason' in reply && scene.call.secrets.length === 0 && reply.reason?.slice(0, MAX_REASON);
    const said =
      'failure' in reply
        ? `gave no usable answer. ${reply.failure}`
        : `denied the call${reason ? ` (${reason})` : ''}.`;
    const problems = approval.gaps.map((gap) => `${problemOf(scene, gap)} ${gap.help}`).join(' ');
    return refusal(`The authority ${quote(approval.authority.name)} ${said} ${problems}`);
  }
  return open.length > 0 ? inquiry(open) : undefined;
}

/** A label is stored, and a placeholder can fill a new collection's name with a secret. Leaving it out only narrows. */
function storable({ call, session }: Scene, label: Partial<Label>): Partial<Label> {
  if (call.secrets.length === 0) return label;
  const known = new Set(session.trajectory.label.audience.flat());
  const isSafe = (entry: string) => known.has(entry) || !collectionOf(entry);
  return { ...label, audience: label.audience?.map((clause) => clause.filter(isSafe)) };
}

function changeOf(scene: Scene, effects: readonly string[], label: Partial<Label>) {
  const { policy, session } = scene;
  const trajectory = release(policy, session.trajectory, effects, storable(scene, label));
  return trajectory === session.trajectory ? undefined : { trajectory, effects };
}

function remedyOf({ policy }: Scene, plan: Plan, subject: FlowCall): Remedy | undefined {
  if (plan.kind === 'accept' && !subject.sanitizedBy) return undefined;
  return {
    input: subject.sanitizedBy && { sanitizer: subject.sanitizedBy, arguments: subject.arguments },
    output: plan.kind === 'sanitize-output' ? plan.sanitizer : undefined,
    withhold: plan.kind === 'withhold',
    tool: idOf(subject),
    limits: policy.limits,
  };
}

function follow(scene: Scene, { effects }: Judgement, plan: Plan, subject: FlowCall): Passage {
  const held = (name: string, gap: Gap) =>
    finding('ASK', `${problemOf(scene, gap)} A person can approve it as ${quote(name)}; wait for approval.`);
  return (
    objection(scene, plan, subject) ?? {
      findings: plan.approvals
        .filter(isHuman)
        .flatMap(({ authority, gaps }) => gaps.map((gap) => held(authority.name, gap))),
      change: changeOf(scene, effects, plan.label),
      remedy: remedyOf(scene, plan, subject),
    }
  );
}

/** Judges the call afresh, with its arguments cleaned. */
function sanitized(scene: Scene, sanitizer: Sanitizer, original: FlowCall): Passage {
  const { policy, session, call, answers } = scene;
  const question = sanitizerQuestion(sanitizer, 'tool_input', idOf(original), JSON.stringify(call.arguments));
  if (!answers.has(question.key)) return inquiry([question]);
  const reply = readInputReply(answers.get(question.key));
  if ('failure' in reply)
    return refusal(`The sanitizer ${quote(sanitizer.name)} gave no usable answer. ${reply.failure}`);
  const subject = { ...original, arguments: reply.body, sanitizedBy: sanitizer };
  return passageOf(scene, judge(policy, session.trajectory, subject, answers), subject);
}

function passageOf(scene: Scene, ruling: Ruling, subject: FlowCall): Passage {
  if (ruling.kind === 'questions') return inquiry(ruling.questions);
  if (ruling.kind === 'cannot-run') return refusal(`${ruling.reason} Do without it, or tell an administrator.`);
  const plan = bestPlan(scene, ruling);
  const cleaning = scene.call.served && ruling.offers.find((offer) => offer.kind === 'sanitize-input');
  // A sanitizer goes before a person, who is asked if it does not help.
  if (cleaning && (!plan || plan.approvals.some(isHuman))) {
    const passage = sanitized(scene, cleaning.sanitizer, subject);
    if (!plan || passage.questions || passage.findings[0]?.outcome !== 'DENY') return passage;
  }
  return plan ? follow(scene, ruling, plan, subject) : denial(scene, ruling);
}

/** The call runs as it is, whatever was found. If it could not be judged, its rule's fixed `delta` counts. */
function unenforced(scene: Scene, ruling: Ruling, { findings, questions }: Passage): Passage {
  const waived = { findings: findings.map((found) => ({ ...found, unenforced: true })), questions };
  if (ruling.kind === 'questions') return waived;
  const { trust, audience } = ruling.rule?.delta ?? {};
  const isFixed = audience?.every((entry) => !entry.includes('$'));
  const floor = { trust, audience: audience && isFixed ? audienceOf(audience) : undefined };
  const judged = ruling.kind === 'judged' ? ruling : undefined;
  return { ...waived, change: changeOf(scene, judged?.effects ?? [], judged?.narrowsTo ?? floor) };
}

function passFlow(c: Case): Passage {
  const { call, snapshot } = c;
  const isEnforced = snapshot.settings.flowEnforced;
  if (!c.flowVersion?.policy) {
    const message = "This session's flow policy cannot be loaded; start a new session, or tell an administrator.";
    return { findings: [{ ...finding('DENY', message), unenforced: !isEnforced }] };
  }
  const policy = governingPolicy(c);
  if (!policy) return FREE;
  const session = present(c.state.flows.get(call.sessionId));
  const scene = { policy, session, call, answers: call.answers ?? NO_ANSWERS };
  const subject = { tool: call.tool, upstreamName: c.tool.upstreamName, arguments: call.arguments };
  const ruling = judge(policy, session.trajectory, subject, scene.answers);
  const passage = passageOf(scene, ruling, subject);
  return isEnforced ? passage : unenforced(scene, ruling, passage);
}

export const flowGate: Gate = (c) => {
  c.passage ??= passFlow(c);
  return c.passage.findings;
};

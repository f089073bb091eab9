import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileCondition } from '../../src/engine/conditions.ts';
import { decide, explain, reconsider } from '../../src/engine/decide.ts';
import { loadPolicy, STARTING_POLICY } from '../../src/engine/flow/index.ts';
import { callKey, grantKey } from '../../src/engine/gates/approval.ts';
import { RuleSet } from '../../src/engine/rules.ts';

const NOW = 1_000_000;
const STARTING = loadPolicy({ path: 'policy.toml', text: STARTING_POLICY }, () => []);
const RUNS = { seed: 11, numRuns: 1000 };
const WORKFLOWS = ['run_assistant', 'record_data'];
const STRICTNESS = { ALLOW: 0, ASK: 1, LIMITED: 2, DENY: 3, PAUSED: 3 };

const CONDITIONS = new Map(
  ['call.arguments.amount > 100', 'call.tool == "read"'].map((when) => [when, compileCondition(when)]),
);

/** The engine's arguments for a scene. */
function inputs({ defaults, overrides, ceilings, tier, tool, args, trialUntil, status, pauseAll, ended }) {
  const workflows = WORKFLOWS.map((key, i) => ({
    key,
    name: key,
    default: defaults[i],
    ceilings: ceilings
      .filter(({ workflow }) => workflow === key)
      .map((own) => ({ ...own, condition: CONDITIONS.get(own.when) ?? null })),
  }));
  const row = { tier, overrides: new Map(overrides), toolsOff: new Set() };
  const agent = { id: 'a', handle: 'a', status: status ?? 'ACTIVE', intervention: null, trialUntil, row };
  const snapshot = {
    pauseAll: pauseAll ?? null,
    internalDomains: [],
    policies: [],
    rules: new RuleSet([]),
    flowVersions: new Map([['v', { number: 1, policy: STARTING }]]),
    settings: { approvalAnswerSeconds: 60, maxOpenApprovals: 50, flowEnforced: true },
    workflows: new Map(workflows.map((workflow) => [workflow.key, workflow])),
    tools: new Map(
      ['read', 'write'].map((name, i) => [name, { workflow: WORKFLOWS[i], recipientArguments: null, enabled: true }]),
    ),
    agents: new Map([['a', agent]]),
  };
  const state = {
    sessions: new Map([['s', { agentId: 'a', ended: ended ?? false, flowVersionId: 'v' }]]),
    meters: { get: () => ({ total: 3n, expired: new Map(), marks: [] }) },
    approvals: new Map(),
    openApprovals: new Map(),
    grants: new Map(),
  };
  return [snapshot, state, { agentId: 'a', sessionId: 's', tool, arguments: args, secrets: [] }, NOW];
}

const permission = fc.oneof(
  { weight: 3, arbitrary: fc.constant({ effect: 'ALLOW' }) },
  {
    weight: 2,
    arbitrary: fc.constantFrom(
      { effect: 'ASK' },
      { effect: 'DENY' },
      { effect: 'LIMIT', limit: { max: 2, windowSeconds: 60 } },
    ),
  },
);
const workflow = fc.constantFrom(...WORKFLOWS);
const ceiling = fc.record({ workflow, permission, when: fc.constantFrom(null, ...CONDITIONS.keys()) });

const scene = fc.record({
  defaults: fc.tuple(permission, permission),
  overrides: fc.array(fc.tuple(workflow, permission), { maxLength: 2 }),
  ceilings: fc.array(ceiling, { maxLength: 2 }),
  tier: fc.constantFrom('CUSTOM', 'OBSERVE'),
  tool: fc.constantFrom('read', 'write', 'unknown'),
  args: fc.constantFrom({}, { amount: 5 }, { amount: 500 }, { amount: 'many' }),
  trialUntil: fc.constantFrom(null, new Date(NOW), new Date(NOW + 1)),
});

const outcomeOf = (given) => decide(...inputs(given)).outcome;

const always = (...parts) => fc.assert(fc.property(...parts), RUNS);

test('the scenes reach allowed, held and denied calls', () => {
  expect(fc.sample(scene, RUNS).map(outcomeOf)).toEqual(expect.arrayContaining(['ALLOW', 'ASK', 'DENY']));
});

test('a ceiling never loosens an outcome', () => {
  always(scene, ceiling, fc.nat(2), (given, added, at) => {
    const capped = outcomeOf({ ...given, ceilings: given.ceilings.toSpliced(at, 0, added) });
    expect(STRICTNESS[capped]).toBeGreaterThanOrEqual(STRICTNESS[outcomeOf(given)]);
  });
});

test('a stopped agent is never allowed, not even on a retry', () => {
  const stop = fc.constantFrom(
    { status: 'PAUSED' },
    { status: 'KILLED' },
    { status: 'RETIRED' },
    { pauseAll: { reason: null } },
    { ended: true },
  );
  always(scene, stop, (given, stopped) => {
    const args = inputs({ ...given, ...stopped });
    expect(['DENY', 'PAUSED']).toContain(decide(...args).outcome);
    expect(['DENY', 'PAUSED']).toContain(reconsider(...args)?.outcome);
  });
});

test('wouldHaveBeen is the outcome without the trial, which ends on its date', () => {
  always(scene, (given) => {
    const { outcome, wouldHaveBeen } = decide(...inputs(given));
    expect(wouldHaveBeen ?? outcome).toBe(outcomeOf({ ...given, trialUntil: null }));
    if (!(given.trialUntil > NOW)) expect(wouldHaveBeen).toBeNull();
  });
});

test('a dry run gives the verdict of the real one', () => {
  always(scene, (given) => {
    expect(explain(...inputs(given))).toMatchObject(decide(...inputs(given)));
  });
});

test('approvals, rejections and grants end at their deadline, with no clean-up', () => {
  const defaults = [{ effect: 'ALLOW' }, { effect: 'ASK' }];
  const [snapshot, state, call] = inputs({ defaults, ceilings: [], tool: 'write', args: {}, trialUntil: null });
  const { reasons } = decide(snapshot, state, call, NOW);
  const facts = { id: 'x', reasons, expiresAt: new Date(NOW) };
  const stored = (status) => ({ approvals: new Map([[callKey(call), [{ ...facts, status }]]]) });
  const cases = [
    [stored('PENDING'), 'ASK'],
    [stored('APPROVED'), 'ALLOW'],
    [stored('REJECTED'), 'DENY'],
    [{ grants: new Map([[grantKey('a', 'write'), facts]]) }, 'ALLOW'],
  ];
  for (const [known, before] of cases) {
    const at = (now) => decide(snapshot, { ...state, ...known }, call, now);
    expect(at(NOW - 1).outcome).toBe(before);
    expect(at(NOW)).toMatchObject({ outcome: 'ASK', approvalId: null, grantId: null });
  }
});

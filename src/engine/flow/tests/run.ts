import { distinct } from '../../../common/maps.ts';
import { consult, type FlowCall, type Judgement, judge } from '../judge.ts';
import { isAutomatic, type Offer } from '../offers.ts';
import type { FlowPolicy } from '../policy.ts';
import type { Answers, Ask } from '../questions.ts';
import { release, settle, start, type Trajectory } from '../state.ts';
import { type Expectation, PROBE, type TrajectoryTest } from './parse.ts';
import { judgeProbe } from './probe.ts';

export type TestResult = { file: string } & (
  | { status: 'passed'; steps: number }
  | { status: 'mismatch' | 'cannot-run'; line: number; reason: string }
);

/** Every expectation that an offer meets. */
function expectationsOf(offer: Offer): Expectation[] {
  const approvals = 'approvals' in offer ? offer.approvals : [];
  return [
    ...(isAutomatic(offer) ? [{ word: 'allow' }] : []),
    ...(offer.kind === 'withhold' ? [{ word: 'withhold' }] : []),
    ...('sanitizer' in offer ? [{ word: 'sanitizer', name: offer.sanitizer.name }] : []),
    ...approvals.map(({ authority }) => ({ word: 'authority', name: authority.name })),
  ];
}

const meets = (offer: Offer, { word, name }: Expectation) =>
  expectationsOf(offer).some((met) => met.word === word && (name === undefined || met.name === name));

const spell = ({ word, name }: Expectation) => (name ? `${word} ${name}` : word);

function mismatch(expected: Expectation, { offers, gaps, rule }: Judgement) {
  const got = distinct(offers.flatMap(expectationsOf).map(spell)).join(' or ') || 'deny';
  const under = rule ? ` under the rule at ${rule.file}:${rule.line}` : '';
  return [`Expected ${spell(expected)}, got ${got}${under}.`, ...gaps.map(({ problem }) => problem)].join(' ');
}

/** Replays a fresh trajectory, in which every call succeeds, authorities approve and sanitizers change nothing. */
export async function runTest(policy: FlowPolicy, { file, steps }: TrajectoryTest, ask: Ask): Promise<TestResult> {
  let state: Trajectory = start(policy);
  const rule = (call: FlowCall) => (answers: Answers) =>
    call.tool === PROBE ? judgeProbe(policy, state, call.arguments, answers) : judge(policy, state, call, answers);

  for (const { line, expect, ...call } of steps) {
    let ruling = await consult(rule(call), ask);
    if (ruling.kind === 'cannot-run') return { file, status: 'cannot-run', line, reason: ruling.reason };
    let offer = ruling.offers.find((offered) => meets(offered, expect ?? { word: 'allow' }));
    if (expect && !(expect.word === 'deny' ? ruling.offers.length === 0 : offer)) {
      return { file, status: 'mismatch', line, reason: mismatch(expect, ruling) };
    }
    if (call.tool === PROBE) continue;
    if (offer?.kind === 'sanitize-input') {
      ruling = await consult(rule({ ...call, sanitizedBy: offer.sanitizer }), ask);
      if (ruling.kind === 'cannot-run') return { file, status: 'cannot-run', line, reason: ruling.reason };
      offer = ruling.offers.find(({ kind }) => kind === 'accept');
    }
    if (offer && 'label' in offer) {
      state = settle(release(policy, state, ruling.effects, offer.label), ruling.effects, 'success');
    }
  }
  return { file, status: 'passed', steps: steps.length };
}

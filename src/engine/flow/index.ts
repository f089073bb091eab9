export type { Gap } from './gaps.ts';
export { type CannotRun, consult, type FlowCall, type Judgement, judge, type Ruling } from './judge.ts';
export { type Audience, combine, describeAudience, type Label, sameLabel } from './label.ts';
export { type Include, readBattery } from './load/files.ts';
export { type LoadOptions, loadPolicy } from './load/index.ts';
export { toolId } from './names.ts';
export type { Approval, Offer, Plan } from './offers.ts';
export type { Authority, Binding, FlowPolicy, FlowWarning, Host, Rule, Sanitizer } from './policy.ts';
export { BINDING_KINDS, BLOCKED, STARTING_POLICY } from './policy.ts';
export type { Answers, Ask, Question } from './questions.ts';
export { redact } from './redact.ts';
export {
  authorityQuestion,
  readAuthorityReply,
  readInputReply,
  readOutputReply,
  sanitizerQuestion,
} from './remedies.ts';
export { type Coverage, coverage } from './rules.ts';
export { matchesGlob } from './selector.ts';
export { FlowError, type SourceFile } from './source.ts';
export { type CallOutcome, release, settle, start, type Trajectory } from './state.ts';
export { parseTest, type TrajectoryTest } from './tests/parse.ts';
export { runTest, type TestResult } from './tests/run.ts';

export type { Gap } from './gaps.ts';
export { consult, type FlowCall, type Judgement, judge, type Ruling } from './judge.ts';
export { combine, describeAudience, type Label, sameLabel } from './label.ts';
export { readBattery } from './load/files.ts';
export { loadPolicy } from './load/index.ts';
export { idOf } from './names.ts';
export type { Plan } from './offers.ts';
export type { Binding, FlowPolicy, Sanitizer } from './policy.ts';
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
export { coverage } from './rules.ts';
export { matchesGlob } from './selector.ts';
export { FlowError, type SourceFile } from './source.ts';
export { type CallOutcome, release, settle, start, type Trajectory } from './state.ts';
export { parseTest } from './tests/parse.ts';
export { runTest, type TestResult } from './tests/run.ts';

import {
  type ASTNode,
  TypeError as CelTypeError,
  Environment,
  EvaluationError,
  ParseError,
  type TypeCheckResult,
} from '@marcbachmann/cel-js';
import { badInput } from '../common/errors.ts';
import { withBudget } from './conditions/budget.ts';
import { declareStandIns, useStandIns } from './conditions/linear.ts';
import { conjunctsOf, namesIn, rootOf, sourceOf } from './conditions/names.ts';
import { declareRuleScope, declareScope, type Scope } from './conditions/scope.ts';

export { Scope } from './conditions/scope.ts';

/** Never throws. 'missing' is a missing argument; 'failed' is any other failure, or a value that is not a boolean. */
export type Condition = (scope: Scope) => boolean | 'missing' | 'failed';

/** Room for the longest list of phrases. */
export const MAX_RULE_LENGTH = 24_000;

const dialect = (language: Environment, maxLength: number) => ({
  language,
  maxLength,
  runtime: declareStandIns(language.clone()),
});
const basic = () => declareScope(new Environment({ homogeneousAggregateLiterals: false }));

const FOR_CEILINGS = dialect(basic(), 4096);
const FOR_RULES = dialect(declareRuleScope(basic()), MAX_RULE_LENGTH);

function assertBoolean({ error, type }: TypeCheckResult) {
  if (error) throw error;
  // An argument's type is known only when the call arrives.
  if (type !== 'bool' && type !== 'dyn') throw new CelTypeError(`Must be true or false, but has type ${type}`);
}

function program(source: string, { language, runtime }: typeof FOR_RULES) {
  assertBoolean(language.check(source));
  const parsed = runtime.parse(source);
  useStandIns(parsed.ast);
  assertBoolean(parsed.check());
  return withBudget<Scope>(parsed.ast, parsed);
}

function explain(error: unknown, source: string) {
  if (!(error instanceof ParseError || error instanceof CelTypeError)) return 'is not a valid condition.';
  const lines = source.slice(0, error.range?.start ?? 0).split('\n');
  return `${error.summary} (line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}).`;
}

/** Tells `call.arguments.a[0]` from a look-up in a list or map that the condition made itself. */
const readsName = (node: ASTNode | undefined) => node !== undefined && rootOf(node).op === 'id';

const isMissing = (error: unknown) =>
  error instanceof EvaluationError &&
  (error.code === 'no_such_key' || error.code === 'index_out_of_bounds') &&
  readsName(error.node);

/** Checks and compiles a CEL condition. A fault is bad input in `field`, with its position. */
export function compileCondition(source: string, field = 'when', names = FOR_CEILINGS): Condition {
  if (source.length > names.maxLength) throw badInput(field, `must be at most ${names.maxLength} characters.`);
  let run: (scope: Scope) => unknown;
  try {
    run = program(source.replace(/^\ufeff/, ''), names);
  } catch (error) {
    throw badInput(field, explain(error, source));
  }
  return (scope) => {
    // A missing argument is routine, and a stack trace would be most of its cost.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    try {
      const value = run(scope);
      return typeof value === 'boolean' ? value : 'failed';
    } catch (error) {
      return isMissing(error) ? 'missing' : 'failed';
    } finally {
      Error.stackTraceLimit = stackTraceLimit;
    }
  };
}

const ofTool = (name: string) => name === 'call.tool' || name === 'call.workflow';

export type RuleCondition = ReturnType<typeof compileRuleCondition>;

/** A rule's condition can also name `decision` and `result`. */
export function compileRuleCondition(source: string) {
  const test = compileCondition(source, 'when', FOR_RULES);
  const { ast } = FOR_RULES.language.parse(source.replace(/^\ufeff/, ''));
  const names = namesIn(ast);
  const aboutTool = conjunctsOf(ast).filter((part) => namesIn(part).every(ofTool));
  const toolTests = aboutTool
    .flatMap((part) => sourceOf(part) ?? [])
    .filter(({ length }) => length <= MAX_RULE_LENGTH)
    .map((part) => compileCondition(part, 'when', FOR_RULES));
  return {
    test,
    readsResult: names.some((name) => /^result\b/.test(name)),
    readsArguments: names.some((name) => /^call\b/.test(name) && !ofTool(name)),
    /** False if the tool alone rules out a match, so that its calls can skip the rule. */
    fitsTool: (scope: Scope) => toolTests.every((part) => part(scope) !== false),
  };
}

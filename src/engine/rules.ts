import { LRUCache } from 'lru-cache';
import { sha256 } from '../common/hash.ts';
import { compileRuleCondition, type RuleCondition, type Scope } from './conditions.ts';

/** From weakest to strongest. */
export const ACTIONS = ['LOG_ONLY', 'NOTIFY_ADMIN', 'ALERT', 'DENY_CALL', 'PAUSE_AGENT', 'KILL_AGENT'] as const;
export type RuleAction = (typeof ACTIONS)[number];

export const refuses = (action: RuleAction) => ACTIONS.indexOf(action) >= ACTIONS.indexOf('DENY_CALL');

export type Measure = 'COUNT' | 'TOKENS' | 'COST_USD' | 'ARGUMENT';

export interface Threshold {
  measure: Measure;
  /** For ARGUMENT: its name, with dots between the levels. */
  argument: string | null;
  max: number;
  windowSeconds: number;
}

export interface RuleFacts {
  /** The rule's id. */
  subject: string;
  name: string;
  when: string;
  threshold: Threshold | null;
  action: RuleAction;
  appliesTo: readonly string[];
  policyId: string | null;
  /** A model decides afterwards whether a match fires. */
  judged?: boolean;
}

export interface Usage {
  failed: boolean;
  tokens: number;
  costUsd: number;
}

export type Moment = 'call' | 'result';

export const momentOf = ({ readsResult }: RuleCondition, threshold: Threshold | null): Moment =>
  readsResult || threshold?.measure === 'TOKENS' || threshold?.measure === 'COST_USD' ? 'result' : 'call';

export interface Compiled {
  facts: RuleFacts;
  condition: RuleCondition;
  moment: Moment;
  /** Changes with what is counted, but not with the limit or the window. */
  meter: string;
}

/** A judged rule never changes a decision: to the engine its match is only noted, and so is a doubtful one. */
function deferred(rule: Compiled): Compiled {
  const test: RuleCondition['test'] = (scope) => {
    const match = rule.condition.test(scope);
    return match === 'failed' || match;
  };
  return { ...rule, facts: { ...rule.facts, action: 'LOG_ONLY' }, condition: { ...rule.condition, test } };
}

/** The rules that are switched on, compiled, and sorted by the tools that they can match. */
export class RuleSet {
  #compiled: Compiled[] | undefined;
  readonly #byTool = new LRUCache<string, Record<Moment, Compiled[]> & { workflow: string }>({ max: 5000 });

  constructor(readonly rules: readonly RuleFacts[]) {}

  get compiled() {
    this.#compiled ??= this.rules.map((facts) => {
      const { subject, when, threshold } = facts;
      const condition = compileRuleCondition(when);
      const counted = sha256(JSON.stringify([when, threshold?.measure, threshold?.argument])).slice(0, 8);
      const rule = { facts, condition, moment: momentOf(condition, threshold), meter: `${subject} ${counted}` };
      return facts.judged ? deferred(rule) : rule;
    });
    return this.#compiled;
  }

  get resultsNeedArguments() {
    return this.compiled.some(
      ({ moment, condition, facts }) =>
        moment === 'result' && (condition.readsArguments || facts.threshold?.measure === 'ARGUMENT'),
    );
  }

  candidates(scope: Scope, moment: Moment) {
    if (this.rules.length === 0) return [];
    const { tool, workflow } = scope.call;
    let found = this.#byTool.get(tool);
    if (found?.workflow !== workflow) {
      const possible = this.compiled.filter(({ condition }) => condition.fitsTool(scope));
      const at = (wanted: Moment) => possible.filter((rule) => rule.moment === wanted);
      found = { workflow, call: at('call'), result: at('result') };
      this.#byTool.set(tool, found);
    }
    return found[moment];
  }
}

export interface Firing {
  ruleId: string;
  name: string;
  action: RuleAction;
  reason: string;
}

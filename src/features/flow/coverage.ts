import { coverage, type FlowPolicy } from '../../engine/flow/index.ts';
import type { Tool } from '../tools/tables.ts';
import { batteryPath } from './shipped.ts';
import type { IncludedBattery } from './tables.ts';

export const COVERAGES = ['CUSTOM_RULE', 'BATTERY_RULE', 'CATCH_ALL_RULE', 'NOT_ENFORCED', 'NO_RULE'] as const;
export type ToolCoverage = (typeof COVERAGES)[number];

const BY_ORIGIN = {
  root: 'CUSTOM_RULE',
  battery: 'BATTERY_RULE',
  'catch-all': 'CATCH_ALL_RULE',
  noop: 'NO_RULE',
  none: 'NO_RULE',
} as const;

export type Named = Pick<Tool, 'name' | 'upstreamName'>;

export function coverageOf(policy: FlowPolicy, batteries: readonly IncludedBattery[], tool: Named): ToolCoverage {
  const { by, rules } = coverage(policy, tool.name, tool.upstreamName);
  const isWaiting = batteries.some(({ name, missing }) => missing.length > 0 && batteryPath(name) === rules[0]?.file);
  return isWaiting ? 'NOT_ENFORCED' : BY_ORIGIN[by];
}

/** The tools that cannot run because nothing names them. */
export const unnamed = (policy: FlowPolicy, tools: readonly Named[]) =>
  tools.filter(({ name, upstreamName }) => coverage(policy, name, upstreamName).by === 'none').map(({ name }) => name);

import type { Condition } from './conditions.ts';

/** Binds every call, whatever the tool's own workflow. */
export const MASTER = 'run_assistant';

/** From loosest to strictest. */
const EFFECTS = ['ALLOW', 'LIMIT', 'ASK', 'DENY'] as const;
export type Effect = (typeof EFFECTS)[number];

export type Tier = 'OBSERVE' | 'ASSIST' | 'ACT' | 'CUSTOM';

export interface Limit {
  max: number;
  windowSeconds: number;
}

export type Permission = { effect: 'LIMIT'; limit: Limit } | { effect: Exclude<Effect, 'LIMIT'>; limit?: undefined };

export interface Ceiling {
  workflow: string;
  permission: Permission;
  when: string | null;
}

export interface Workflow {
  key: string;
  name: string;
  default: Permission;
  ceilings: (Ceiling & { condition: Condition | null })[];
}

export type Workflows = ReadonlyMap<string, Workflow>;

/** One agent's part of the grid. */
export interface Row {
  tier: Tier;
  overrides: Map<string, Permission>;
  toolsOff: Set<string>;
}

export interface ToolSettings {
  workflow: string | null;
  /** Null when the tool declares none. */
  recipientArguments: string[] | null;
  enabled: boolean;
}

export interface Cell {
  override: Permission | null;
  effective: Permission;
  source: 'DEFAULT' | 'OVERRIDE' | 'CEILING';
}

export const UNASSIGNED: ToolSettings = { workflow: null, recipientArguments: null, enabled: true };

export const DENY: Permission = { effect: 'DENY' };

const ACT_HOURLY_LIMITS = new Map([
  ['apply_scenario', 3],
  ['send_communication', 20],
]);

export function tierPermission(tier: Exclude<Tier, 'CUSTOM'>, workflow: string): Permission {
  if (tier === 'OBSERVE') return DENY;
  if (tier === 'ASSIST') return { effect: 'ASK' };
  const max = ACT_HOURLY_LIMITS.get(workflow);
  return max ? { effect: 'LIMIT', limit: { max, windowSeconds: 3600 } } : { effect: 'ALLOW' };
}

/** An observer is also denied the workflows that were added after its tier was set. */
export const overrideOf = (row: Row, workflow: string): Permission | null =>
  row.overrides.get(workflow) ?? (row.tier === 'OBSERVE' && workflow !== MASTER ? DENY : null);

/** The agent's override, else the organization's default. */
export const permissionOf = (row: Row, workflow: Workflow) => overrideOf(row, workflow.key) ?? workflow.default;

/** Of two limits, the stricter is the one with the lower sustained rate. */
function isStricter(a: Permission, b: Permission) {
  if (a.limit && b.limit) return a.limit.max * b.limit.windowSeconds < b.limit.max * a.limit.windowSeconds;
  return EFFECTS.indexOf(a.effect) > EFFECTS.indexOf(b.effect);
}

/** The strictest of the agent's permission and the ceilings that always hold. */
export function cellOf(row: Row, workflow: Workflow): Cell {
  const override = overrideOf(row, workflow.key);
  const cell: Cell = { override, effective: override ?? workflow.default, source: override ? 'OVERRIDE' : 'DEFAULT' };
  for (const { permission, when } of workflow.ceilings) {
    if (when === null && isStricter(permission, cell.effective)) {
      cell.effective = permission;
      cell.source = 'CEILING';
    }
  }
  return cell;
}

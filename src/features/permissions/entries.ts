import type { Effect, Permission, Row, Tier } from '../../engine/grid.ts';
import { MASTER, overrideOf, tierPermission } from '../../engine/grid.ts';
import type { EntryKind, EntryValues } from './tables.ts';

/** The subject of the grid's versions. */
export const GRID = 'permissions';

export type Entry = { [K in EntryKind]: { kind: K; agentId: string; key: string; value: EntryValues[K] } }[EntryKind];

/** Sets an entry, or with null removes it. */
export interface Edit {
  kind: EntryKind;
  agentId: string;
  key: string;
  value: EntryValues[EntryKind] | null;
}

export const edit = <K extends EntryKind>(kind: K, key: string, value: EntryValues[K] | null, agentId = ''): Edit => ({
  kind,
  agentId,
  key,
  value,
});

export const BUILT_IN_WORKFLOWS = new Map([
  [MASTER, 'Run the assistant'],
  ['apply_scenario', 'Apply a scenario'],
  ['send_communication', 'Send a communication'],
  ['open_decision_case', 'Open a decision case'],
  ['auto_resolve_signal', 'Resolve a signal'],
  ['record_data', 'Record data'],
]);

export const workflowEdits = (key: string, name: string, effect: Exclude<Effect, 'LIMIT'>) => [
  edit('WORKFLOW', key, { name }),
  edit('DEFAULT', key, { effect }),
];

export const STARTING_GRID = [...BUILT_IN_WORKFLOWS].flatMap(([key, name]) =>
  workflowEdits(key, name, key === MASTER ? 'ALLOW' : 'ASK'),
);

export const emptyRow = (): Row => ({ tier: 'CUSTOM', overrides: new Map(), toolsOff: new Set() });

/** CUSTOM keeps the row as it reads now, so what an observer was denied by its tier is written down. */
export function tierEdits(agentId: string, row: Row, tier: Tier, workflows: Iterable<string>) {
  const cells = [...workflows]
    .filter((key) => key !== MASTER)
    .map((key) => edit('OVERRIDE', key, tier === 'CUSTOM' ? overrideOf(row, key) : tierPermission(tier, key), agentId));
  return [edit('TIER', '', tier === 'CUSTOM' ? null : { tier }, agentId), ...cells];
}

export const describePermission = ({ effect, limit }: Permission) =>
  limit ? `LIMIT ${limit.max} per ${limit.windowSeconds} s` : effect;

/** An entry as lines for people. */
export function describeEntry({ kind, key, value }: Entry, handle: string): string[] {
  switch (kind) {
    case 'WORKFLOW':
      return [`workflow ${key}: ${value.name}`];
    case 'DEFAULT':
      return [`default ${key}: ${describePermission(value)}`];
    case 'CEILINGS':
      return value.map(
        ({ permission, when }) => `ceiling ${key}: ${describePermission(permission)}${when ? ` when ${when}` : ''}`,
      );
    case 'TOOL': {
      const recipients = value.recipientArguments ? `, recipients in ${value.recipientArguments.join(' ')}` : '';
      return [`tool ${key}: ${value.workflow ?? 'unassigned'}${recipients}${value.enabled ? '' : ', off'}`];
    }
    case 'TIER':
      return [`agent ${handle} tier: ${value.tier}`];
    case 'OVERRIDE':
      return [`agent ${handle} ${key}: ${describePermission(value)}`];
    case 'SWITCH':
      return [`agent ${handle} tool ${key}: off`];
  }
}

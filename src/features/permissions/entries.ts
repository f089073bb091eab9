import { isDeepStrictEqual } from 'node:util';
import { indexBy } from '../../common/maps.ts';
import { visibleLine } from '../../common/visible.ts';
import type { Effect, Permission, Row, Tier, ToolSettings } from '../../engine/grid.ts';
import { MASTER, overrideOf, tierPermission, UNASSIGNED } from '../../engine/grid.ts';
import type { EntryKind, EntryValues, GridChange } from './tables.ts';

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

export type Address = Pick<Edit, 'agentId' | 'kind' | 'key'>;

export const addressOf = ({ agentId, kind, key }: Address) => `${agentId} ${kind} ${key}`;

/** What the edits change. Of two edits to one entry the later counts. */
export function changesBy(edits: readonly Edit[], entries: readonly Entry[]) {
  const current = indexBy(entries, addressOf);
  return [...indexBy(edits, addressOf)]
    .map(
      ([address, { value, ...rest }]): GridChange => ({
        ...rest,
        before: current.get(address)?.value ?? null,
        after: value,
      }),
    )
    .filter(({ before, after }) => !isDeepStrictEqual(before, after));
}

/** The entries as the edits would leave them. */
export const withEdits = (entries: readonly Entry[], edits: readonly Edit[]) =>
  [...indexBy([...entries, ...edits], addressOf).values()].filter(({ value }) => value !== null) as Entry[];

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

/** Setting a cell makes the tier CUSTOM. Null goes back to inheriting. */
export function cellEdits(
  agentId: string,
  row: Row,
  workflow: string,
  permission: Permission | null,
  workflows: Iterable<string>,
) {
  if (isDeepStrictEqual(permission, overrideOf(row, workflow))) return [];
  return [...tierEdits(agentId, row, 'CUSTOM', workflows), edit('OVERRIDE', workflow, permission, agentId)];
}

/** An unassigned tool that is on needs no entry. */
export const toolEdit = (name: string, settings: ToolSettings) =>
  edit('TOOL', name, isDeepStrictEqual(settings, UNASSIGNED) ? null : settings);

export const describePermission = ({ effect, limit }: Permission) =>
  limit ? `LIMIT ${limit.max} per ${limit.windowSeconds} s` : effect;

/** An entry as lines for people. */
function describeEntry({ kind, key, value }: Entry, handle: string): string[] {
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

export function describeChanges(changes: readonly GridChange[], handleOf: (agentId: string) => string | undefined) {
  const lines = changes.flatMap((change) => {
    const describe = (value: GridChange['after']) =>
      value ? describeEntry({ ...change, value } as Entry, handleOf(change.agentId) ?? '') : [];
    const [before, after] = [describe(change.before), describe(change.after)];
    return [
      ...before.filter((line) => !after.includes(line)).map((line) => `- ${line}`),
      ...after.filter((line) => !before.includes(line)).map((line) => `+ ${line}`),
    ];
  });
  // A condition or an argument's name must not pass for a line of its own.
  return lines.map(visibleLine).join('\n');
}

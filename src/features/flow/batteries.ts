import { stringify } from 'smol-toml';
import { distinct, memoize } from '../../common/maps.ts';
import { BINDING_KINDS, BLOCKED, FlowError, readBattery } from '../../engine/flow/index.ts';
import { batteryFile, batteryPath } from './shipped.ts';
import type { NamedSource, Need } from './tables.ts';

/** What an organization has that a battery may need. */
export interface Means {
  credentials: readonly string[];
  internalDomains: readonly string[];
}

export const noCommand = (name: string) =>
  `The binding ${JSON.stringify(name)} has a command, and the server runs no program that the API names. Give it a url.`;

/** The comments that a battery opens with. */
function header(source: string) {
  const lines = source.split('\n').map((line) => line.trim());
  const end = lines.findIndex((line) => line !== '' && !line.startsWith('#'));
  return lines.slice(0, end < 0 ? undefined : end).map((line) => line.slice(1).trim());
}

export const summaryOf = ({ source }: NamedSource) =>
  header(source).find((line) => line !== '' && !line.startsWith('needs-')) ?? null;

function declaredNeeds({ name: battery, source }: NamedSource) {
  return header(source).flatMap((line, at): Need[] => {
    if (!line.startsWith('needs-')) return [];
    if (/^needs-setting: *internalDomains$/.test(line)) return [{ kind: 'SETTING', name: 'internalDomains' }];
    const name = /^needs-credential: *([\w.-]{1,100})$/.exec(line)?.[1];
    if (name) return [{ kind: 'CREDENTIAL', name }];
    throw new FlowError(
      { file: batteryPath(battery), line: at + 1 },
      'Write "# needs-credential: NAME" or "# needs-setting: internalDomains".',
    );
  });
}

/** Throws a FlowError if the file is no battery that the server can use. */
export const needsOf = memoize((battery: NamedSource): readonly Need[] => {
  const { value, place } = readBattery(batteryFile(battery));
  const tokens = BINDING_KINDS.flatMap((kind) =>
    Object.entries(value.externals?.[kind] ?? {}).flatMap(([name, { command, token_env }]): Need[] => {
      if (command) throw place.at('externals', kind, name).error(noCommand(name));
      return token_env ? [{ kind: 'CREDENTIAL', name: token_env }] : [];
    }),
  );
  const all = [...declaredNeeds(battery), ...tokens];
  return distinct(new Map(all.map((need) => [`${need.kind} ${need.name}`, need])).values());
});

export const missingOf = (battery: NamedSource, { credentials, internalDomains }: Means) =>
  needsOf(battery).filter(({ kind, name }) =>
    kind === 'CREDENTIAL' ? !credentials.includes(name) : internalDomains.length === 0,
  );

/** A battery that is not enforced, in the format's own words: its rules block what they select. */
export function blocking(battery: NamedSource): NamedSource {
  const { value } = readBattery(batteryFile(battery));
  const tool = (value.policy.tool ?? [])
    .filter(({ name }) => name !== '*')
    .map(({ name, server }) => ({ name, server, requires: { attention: [BLOCKED] } }));
  return { name: battery.name, source: stringify({ ...value, policy: { ...value.policy, tool } }) };
}

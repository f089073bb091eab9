import { LRUCache } from 'lru-cache';
import { indexBy, present } from '../../common/maps.ts';
import { type FlowPolicy, loadPolicy } from '../../engine/flow/index.ts';
import { batteryFile, batteryPath, OWN_BATTERY } from './shipped.ts';
import type { FlowPolicyVersion, IncludedBattery, NamedSource } from './tables.ts';

/** Loads a root policy whose includes name some of these batteries. Throws a FlowError. */
export function loadWith(source: string, batteries: readonly NamedSource[]) {
  const files = indexBy(batteries.map(batteryFile), ({ path }) => path);
  const include = (path: string) => {
    const file = files.get(path);
    if (!file) throw new Error('there is no such battery. Write "batteries/NAME".');
    return [file];
  };
  const always = [present(files.get(batteryPath(OWN_BATTERY)))];
  return loadPolicy({ path: 'policy.toml', text: source }, include, { always });
}

export const describeLack = ({ name, missing }: IncludedBattery) =>
  `The battery "${name}" is not enforced, and its tools are refused, until it has ${missing
    .map((need) => `the ${need.kind.toLowerCase()} ${need.name}`)
    .join(' and ')}.`;

type Content = Pick<FlowPolicyVersion, 'source' | 'batteries'>;

export function compile({ source, batteries }: Content) {
  const policy = loadWith(source, batteries);
  const waiting = indexBy(
    batteries.filter(({ missing }) => missing.length > 0),
    ({ name }) => batteryPath(name),
  );
  // Left to the catch-all, a waiting battery's tools would read data without labelling the session.
  for (const rule of [...policy.rules, ...(policy.catchAll ? [policy.catchAll] : [])]) {
    const battery = waiting.get(rule.file);
    if (battery) rule.unsupported = describeLack(battery);
  }
  return policy;
}

const compiled = new LRUCache<string, FlowPolicy>({ max: 1000, maxSize: 32 * 1024 * 1024 });

/** The policy that a version stands for. It is parsed once, and the domains are laid over it. */
export function compileVersion(version: FlowPolicyVersion, internalDomains: readonly string[]): FlowPolicy {
  const known = compiled.get(version.id);
  if (known && known.host.internalDomains?.join() === internalDomains.join()) return known;
  const policy = { ...(known ?? compile(version)), host: { internalDomains } };
  compiled.set(version.id, policy, { size: version.source.length + version.effectiveSource.length });
  return policy;
}

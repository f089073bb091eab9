import { distinct } from '../../common/maps.ts';

/** A sorted union of `self` or `internal`, `@` references and readers; or `public` alone. */
export type AudienceList = readonly string[];

/** An intersection of lists. With none it is public, and with an empty one it is nobody. */
export type Audience = readonly AudienceList[];

export interface Label {
  trust: string;
  audience: Audience;
}

/** Ranks, lowest first. */
export type TrustChain = readonly string[];

export const PUBLIC = 'public';
export const NOBODY: Audience = [[]];

export const isLevel = (entry: string) => entry === 'self' || entry === 'internal';
export const isReader = (entry: string) => !isLevel(entry) && entry !== PUBLIC && !entry.startsWith('@');
export const isPublic = (list: AudienceList) => list[0] === PUBLIC;
export const isBelow = (chain: TrustChain, rank: string, other: string) => chain.indexOf(rank) < chain.indexOf(other);
const lowerAscii = (text: string) => text.replace(/[A-Z]+/g, (run) => run.toLowerCase());

/** Only an e-mail's domain ignores case. */
export function normalReader(reader: string) {
  const at = reader.lastIndexOf('@');
  return at > 0 ? reader.slice(0, at) + lowerAscii(reader.slice(at)) : reader;
}

export function union(entries: readonly string[]): AudienceList {
  if (entries.includes(PUBLIC)) return [PUBLIC];
  const all = new Set(entries.map((entry) => (isReader(entry) ? normalReader(entry) : entry)));
  if (all.has('internal')) all.delete('self');
  return [...all].sort();
}

export const audienceOf = (list: AudienceList): Audience => (isPublic(list) ? [] : [list]);

/** Whether a list holds an entry by its form alone. */
export function holder(list: AudienceList) {
  const entries = new Set(list);
  return (entry: string) => entries.has(entry) || (entry === 'self' && entries.has('internal'));
}

const keyOf = (value: AudienceList | Audience) => JSON.stringify(value);

/** A `provider:id` may be another name for an e-mail, so such readers cannot be intersected as text. */
const isLiteral = (list: AudienceList) => list.every((entry) => isReader(entry) && !entry.includes(':'));

/** Adds a clause to a simplified audience. */
function restrict(audience: Audience, clause: AudienceList): Audience {
  const literal = isLiteral(clause) ? audience.find(isLiteral) : undefined;
  const added = literal ? clause.filter(holder(literal)) : clause;
  const inAdded = holder(added);
  if (audience.some((other) => other.every(inAdded))) return audience;
  return [...audience.filter((other) => !added.every(holder(other))), added].sort((a, b) =>
    keyOf(a) < keyOf(b) ? -1 : 1,
  );
}

/** The label of data made from both. Gives the very same label if the other restricts it no further. */
export function combine(chain: TrustChain, label: Label, other: Partial<Label>): Label {
  const trust = other.trust !== undefined && isBelow(chain, other.trust, label.trust) ? other.trust : label.trust;
  const audience = (other.audience ?? []).reduce(restrict, label.audience);
  return trust === label.trust && audience === label.audience ? label : { trust, audience };
}

export const sameLabel = (a: Label, b: Label) => a.trust === b.trust && keyOf(a.audience) === keyOf(b.audience);

const some = (items: readonly string[], most: number, separator: string) =>
  [...items.slice(0, most), ...(items.length > most ? [`${items.length - most} more`] : [])].join(separator);

export const describeList = (list: AudienceList) => some(distinct(list), 10, ', ') || 'nobody';

export function describeAudience(audience: Audience) {
  if (audience.length <= 1) return describeList(audience[0] ?? [PUBLIC]);
  const clauses = audience.map((list) => `(${describeList(list)})`);
  return `those in each of ${some(clauses, 5, ' and ')}`;
}

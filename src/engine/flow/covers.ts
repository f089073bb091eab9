import { z } from 'zod';
import { getOrCreate, present } from '../../common/maps.ts';
import { externalRecipients } from '../recipients.ts';
import { type Audience, type AudienceList, holder, isPublic, isReader, normalReader } from './label.ts';
import { collectionOf } from './lists.ts';
import type { FlowPolicy } from './policy.ts';
import { type Inquiry, question } from './questions.ts';
import { attempt, Invalid, quote } from './source.ts';

const membersAnswer = z.strictObject({ members: z.array(z.string().min(1)) });
const principalAnswer = z.strictObject({ principal: z.string().min(1).nullish() });

/** Compares audiences for one decision. A result means nothing while the inquiry has open questions. */
export class Membership {
  readonly #members = new Map<string, readonly string[]>();

  constructor(
    private readonly policy: FlowPolicy,
    private readonly inquiry: Inquiry,
  ) {}

  /** Whether an audience reaches everyone in a list. Throws Invalid if a source that it needs is missing or fails. */
  covers(audience: Audience, list: AudienceList) {
    if (audience.length === 0) return true;
    if (isPublic(list)) return false;
    // Every clause is visited, so that all lookups are asked in one round.
    return audience.map((clause) => this.#clauseCovers(clause, list)).every(Boolean);
  }

  #clauseCovers(clause: AudienceList, list: AudienceList) {
    const holds = holder(clause);
    const byDomain = (entry: string) => holds('internal') && this.#isInternalAddress(entry);
    const rest = list.filter((entry) => {
      const within = this.policy.directory.groups.get(entry)?.within;
      return !(holds(entry) || (within && holds(within)) || byDomain(entry));
    });
    if (rest.length === 0) return true;
    // A domain has no end of addresses, so no list of members holds them all.
    if (this.#domains && rest.includes('internal')) return false;
    const needed = rest.flatMap((entry) => this.#expand(entry)).filter((reader) => !byDomain(reader));
    if (needed.length === 0 && this.inquiry.open.size === 0) return true;
    const reached = new Set(clause.flatMap((entry) => this.#expand(entry)));
    return needed.every((reader) => reached.has(reader));
  }

  get #domains() {
    return this.policy.directory.internal.length === 0 ? this.policy.host.internalDomains : undefined;
  }

  #isInternalAddress(entry: string) {
    const domains = this.#domains;
    return domains !== undefined && isReader(entry) && externalRecipients([entry], domains).length === 0;
  }

  #expand(entry: string): readonly string[] {
    return getOrCreate(this.#members, entry, (): readonly string[] => {
      if (isReader(entry)) return [this.#principal(entry)];
      const collection = collectionOf(entry);
      if (!collection) return this.#sourcesOf(entry).flatMap((source) => this.#expand(source));
      const answer = this.#ask(collection.provider, { selector: collection.selector }, membersAnswer);
      return answer?.members.map((member) => this.#principal(member)) ?? [];
    });
  }

  #sourcesOf(entry: string): readonly string[] {
    const { directory, host } = this.policy;
    const self = directory.self.length === 0 && host.self ? [host.self] : directory.self;
    if (entry === 'self' && self.length > 0) return self;
    if (entry === 'internal' && (directory.internal.length > 0 || this.#domains)) {
      const inside = [...directory.groups].filter(([, group]) => group.within).map(([name]) => name);
      return [...directory.internal, ...self, ...inside];
    }
    const group = directory.groups.get(entry);
    if (!group) throw new Invalid(`The policy names no source for the members of ${quote(entry)}.`);
    return group.from;
  }

  #principal(reader: string) {
    const colon = reader.indexOf(':');
    const lookup = colon > 0 ? this.policy.directory.providers.get(reader.slice(0, colon))?.lookup : undefined;
    const principal =
      lookup === undefined ? undefined : this.#ask(lookup, { member: reader }, principalAnswer)?.principal;
    return normalReader(principal ?? reader);
  }

  #ask<T>(name: string, artifact: object, shape: z.ZodType<T>) {
    const { binding, selectors } = present(this.policy.directory.providers.get(name));
    const asked = question(binding, 'audience', { templates: selectors.map(({ template }) => template) }, artifact);
    return attempt(
      () => this.inquiry.read(asked, shape),
      (reason) => {
        throw new Invalid(`The membership source ${quote(name)} gave no answer. ${reason}`);
      },
    );
  }
}

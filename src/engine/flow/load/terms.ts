import type { z } from 'zod';
import { distinct } from '../../../common/maps.ts';
import { PUBLIC, type TrustChain, union } from '../label.ts';
import { argumentsOf, checkEntry, type Placeholders, parseList } from '../lists.ts';
import type { Directory, Requires, Restriction, Vocabulary } from '../policy.ts';
import { quote } from '../source.ts';
import type { Place } from './place.ts';
import type { requiresSchema } from './schema.ts';

export const requiresOf = (written: z.infer<typeof requiresSchema>, audience?: readonly string[]): Requires => ({
  trust: written.trust,
  audience,
  prior: distinct(written.effects?.contains ?? []),
  excluded: distinct(written.effects?.excludes ?? []),
  attention: distinct(written.attention ?? []),
});

/** Checks the ranks and audiences that a policy uses, and gathers its vocabulary on the way. */
export class Terms {
  readonly vocabulary: Vocabulary;

  constructor(
    private readonly chain: TrustChain,
    private readonly directory: Directory,
  ) {
    const audiences = new Set(['self', 'internal', ...directory.groups.keys()]);
    this.vocabulary = { audiences, marks: new Set(), effects: new Set() };
  }

  rank(rank: string | undefined, place: Place) {
    if (rank === undefined || this.chain.includes(rank)) return rank;
    throw place.error(`Unknown rank ${quote(rank)}. The trust chain is ${this.chain.map(quote).join(', ')}.`);
  }

  note(kind: keyof Vocabulary, names: readonly string[] = []) {
    for (const name of names) this.vocabulary[kind].add(name);
    return distinct(names);
  }

  list(entries: readonly string[], place: Place, placeholders: Placeholders = 'none') {
    const list = place.check(() => parseList(this.directory, entries, placeholders));
    this.#noteAudiences(list);
    return list;
  }

  /** Entries that an annotator may choose from, which need not make a legal list together. */
  choices(entries: readonly string[], place: Place) {
    for (const entry of entries) place.check(() => checkEntry(this.directory, entry, 'path'));
    this.#noteAudiences(entries.flatMap((entry) => union([entry])));
    return entries;
  }

  restriction({ trust, audience }: Restriction = {}, place: Place, placeholders: Placeholders = 'none'): Restriction {
    return {
      trust: this.rank(trust, place.at('trust')),
      audience: audience && this.list(audience, place.at('audience'), placeholders),
    };
  }

  requires(written: z.infer<typeof requiresSchema> = {}, place: Place): Requires {
    const { contains, within } = written.audience ?? {};
    if (within) place.at('audience', 'within').warn('The format ignores requires.audience.within.');
    this.rank(written.trust, place.at('trust'));
    const requires = requiresOf(written, contains && this.list(contains, place.at('audience', 'contains'), 'any'));
    this.note('effects', [...requires.prior, ...requires.excluded]);
    this.note('marks', requires.attention);
    return requires;
  }

  #noteAudiences(entries: readonly string[]) {
    const fixed = entries.filter((entry) => entry !== PUBLIC && argumentsOf(entry).length === 0);
    this.note('audiences', fixed);
  }
}

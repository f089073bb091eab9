import { LRUCache } from 'lru-cache';

export const MAX_PHRASES = 50;
export const MAX_PHRASE_LENGTH = 200;

/** Without letter case or invisible characters, and with one space for any run of white space. */
export const fold = (text: string) =>
  text
    .replace(/\p{Default_Ignorable_Code_Point}/gu, '')
    .replace(/\p{White_Space}{2,}|[^\P{White_Space} ]/gu, ' ')
    .toLowerCase()
    .toUpperCase();

const folded = new LRUCache<string, string>({ max: 25_000, memoMethod: fold });

/** The rules of one call all search the same text. */
let last = { text: '', folded: '' };

export function containsPhrase(text: string, phrases: readonly string[]) {
  if (phrases.length > MAX_PHRASES || phrases.some(({ length }) => length > MAX_PHRASE_LENGTH)) {
    throw new Error('There are too many phrases, or one is too long.');
  }
  if (text !== last.text) last = { text, folded: fold(text) };
  return phrases.some((phrase) => last.folded.includes(folded.memo(phrase)));
}

import { diffArrays } from 'diff';

/** Text as it reads, whichever editor saved it. */
export const plainText = (text: string) => text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');

/** Finding the shortest diff is quadratic in its length, so a longer one shows as a rewrite. */
const MAX_EDITS = 1000;

export function lineDiff(before: string | undefined, after: string) {
  const [old, fresh] = [before === undefined ? [] : plainText(before).split('\n'), plainText(after).split('\n')];
  const parts = diffArrays(old, fresh, { maxEditLength: MAX_EDITS }) ?? [
    { removed: true, added: false, value: old },
    { removed: false, added: true, value: fresh },
  ];
  return parts
    .flatMap(({ added, removed, value }) =>
      added || removed ? value.map((line) => `${added ? '+' : '-'} ${line}`) : [],
    )
    .join('\n');
}

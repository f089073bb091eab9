/** Controls other than tab and line feed, and whatever is invisible, blank or changes the direction of text. */
const HIDDEN = /[^\P{Cc}\t\n]|[^\P{Z} ]|[\p{Cf}\p{Cs}\p{Co}\p{Cn}\p{Default_Ignorable_Code_Point}\u2800]/gu;

const escaped = (character: string) =>
  character
    .split('')
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .join('');

/** Text in which nothing can hide from a reader. Applied to JSON, it gives JSON with the same meaning. */
export const visible = (text: string) => text.replace(HIDDEN, escaped);

export function visibleValue(value: unknown): unknown {
  if (typeof value === 'string') return visible(value);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(visibleValue);
  const shown = new Map<string, unknown>();
  for (const [key, item] of Object.entries(value)) {
    let name = visible(key);
    // An escaped key must not hide one that was spelt that way to begin with.
    while (shown.has(name)) name += "'";
    shown.set(name, visibleValue(item));
  }
  return Object.fromEntries(shown);
}

/** Controls other than tab and line feed, and whatever is invisible, blank or changes the direction of text. */
const HIDDEN = /[^\P{Cc}\t\n]|[^\P{Z} ]|[\p{Cf}\p{Cs}\p{Co}\p{Cn}\p{Default_Ignorable_Code_Point}\u2800]/gu;

const escaped = (character: string) =>
  character
    .split('')
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .join('');

/** Text in which nothing can hide from a reader. Applied to JSON, it gives JSON with the same meaning. */
export const visible = (text: string) => text.replace(HIDDEN, escaped);

/** The same on one line. A line break is shown, since it can end a comment. */
export const visibleLine = (text: string) => visible(text).replaceAll('\n', '\\n').replaceAll('\t', '\\t');

export function visibleValue(value: unknown): unknown {
  if (typeof value === 'string') return visible(value);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(visibleValue);
  const shown = new Map<string, unknown>();
  const copies = new Map<string, number>();
  for (const [key, item] of Object.entries(value)) {
    const base = visible(key);
    let name = base;
    // An escaped key must not hide one that was spelt that way to begin with.
    while (shown.has(name)) {
      const copy = (copies.get(base) ?? 1) + 1;
      copies.set(base, copy);
      name = `${base} (${copy})`;
    }
    shown.set(name, visibleValue(item));
  }
  return Object.fromEntries(shown);
}

/** Indenting can multiply the size of deeply nested JSON by 60, so longer JSON stays on one line. */
const MAX_INDENTED = 65_536;

export function visibleJson(value: unknown) {
  const compact = JSON.stringify(value);
  return visible(compact.length > MAX_INDENTED ? compact : JSON.stringify(value, null, 2));
}

import stringWidth from 'string-width';
import { safe } from './output.ts';

/** Enough for a handle, which people copy, to stay whole. */
const MAX_WIDTH = 64;

const graphemes = new Intl.Segmenter();

function fit(value: string | number) {
  const whole = safe(String(value));
  const width = stringWidth(whole);
  if (width <= MAX_WIDTH) return { text: whole, width };
  let text = '';
  for (const { segment } of graphemes.segment(whole)) {
    if (stringWidth(text + segment) >= MAX_WIDTH) break;
    text += segment;
  }
  return { text: `${text}…`, width: stringWidth(text) + 1 };
}

/** Lines with the rows' keys as headings. Columns of numbers and of amounts are set to the right. */
export function table(rows: readonly Record<string, string | number>[]) {
  const columns = Object.keys(rows[0] ?? {}).map((heading) => {
    const values = rows.map((row) => row[heading] ?? '');
    const right = values.every((value) => typeof value === 'number' || /^\$[\d.]+$/.test(value));
    const cells = [heading, ...values].map(fit);
    const widest = cells.reduce((most, { width }) => Math.max(most, width), 0);
    return cells.map(({ text, width }) => {
      const padding = ' '.repeat(widest - width);
      return right ? padding + text : text + padding;
    });
  });
  return (columns[0] ?? []).map((_, line) =>
    columns
      .map((cells) => cells[line])
      .join('  ')
      .trimEnd(),
  );
}

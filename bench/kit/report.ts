export function quantile(values: number[], q: number) {
  const sorted = Float64Array.from(values).sort();
  return sorted[Math.min(sorted.length - 1, Math.floor(q * sorted.length))];
}

export const median = (values: number[]) => quantile(values, 0.5);

const show = (cell) =>
  typeof cell === 'number' ? cell.toLocaleString('en', { maximumSignificantDigits: 3 }) : String(cell ?? '');

/** Prints a Markdown table. */
export function table(title: string, header: string[], rows: unknown[][]) {
  const lines = [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.map(show).join(' | ')} |`);
  console.log(`\n${title}\n\n${lines.join('\n')}`);
}

/** Runs the contenders in turn, several times over, so that a noisy moment hits all alike. Gives each one's results. */
export async function interleave(contenders: Record<string, () => Promise<unknown>>, rounds = 3) {
  const results = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  // Round zero warms up.
  for (let round = 0; round <= rounds; round++) {
    for (const [name, measure] of Object.entries(contenders)) {
      const result = await measure();
      if (round > 0) results[name].push(result);
    }
  }
  return results;
}

/** In milliseconds. */
export async function timed(work: () => Promise<unknown>) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

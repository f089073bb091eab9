import { getTableColumns } from 'drizzle-orm';
import { z } from 'zod';
import type { Link } from '../../db/chain.ts';
import { events } from '../../db/tables.ts';
import { decisions, results } from '../decisions/tables.ts';

export const LOGS = { events: [events], decisions: [decisions, results] } as const;

export type Log = keyof typeof LOGS;

/** The first line of an export. It says where the file must end, so one that is cut short shows. */
export const headerSchema = z.object({
  checkreinExport: z.literal(1),
  log: z.enum(['events', 'decisions']),
  organizationId: z.string(),
  after: z.int().min(0),
  previousHash: z.string(),
  through: z.int().min(0),
  headHash: z.string(),
});

export type Header = z.infer<typeof headerSchema>;

const columnsIn = (log: Log) => LOGS[log].flatMap((table) => Object.entries(getTableColumns(table)));

/** `callHash` never leaves the database: it is derived from unmasked arguments. */
export const fieldsOf = (log: Log) =>
  [...new Set(['entry', ...columnsIn(log).map(([name]) => name)])].filter((name) => name !== 'callHash');

const TIMES = new Set(
  [...columnsIn('events'), ...columnsIn('decisions')].filter(([, { dataType }]) => dataType === 'date').map(([n]) => n),
);

/** No hash covers this label, so it follows from fields that one does. */
export function entryKind(row: Link) {
  if ('argumentsHash' in row) return 'decision';
  return 'actor' in row ? 'event' : 'result';
}

export const toLine = (row: Link) => `${JSON.stringify({ entry: entryKind(row), ...row })}\n`;

/** The row that a line was written from, if it is an entry's line. */
export function rowOf(line: unknown): Link | undefined {
  const { entry, ...row } = (line ?? {}) as Link;
  if (typeof row.sequence !== 'number' || entry !== entryKind(row)) return undefined;
  // No export has these, and a hash would pass over them.
  if (Object.hasOwn(row, 'callHash') || Object.hasOwn(row, '__proto__')) return undefined;
  for (const name of TIMES) {
    const text = row[name];
    if (typeof text === 'number') return undefined;
    const time = typeof text === 'string' && new Date(text);
    if (time && time.toJSON() === text) row[name] = time;
  }
  return row;
}

import { getTableColumns } from 'drizzle-orm';
import type { PgTable } from 'drizzle-orm/pg-core';
import { sha256 } from '../common/hash.ts';
import { memoize } from '../common/maps.ts';

export const HASH_FORMAT = 1;

/** What an erasure changes is left out. The arguments are covered through `argumentsHash`. */
const UNCHAINED = new Set(['hash', 'arguments', 'callHash', 'erasureEvent']);

/** Null fields are left out, so a column added later changes no earlier hash. */
function hasherOf(fields: object) {
  const names = Object.keys(fields)
    .filter((name) => !UNCHAINED.has(name))
    .sort();
  // One object serves every row, since V8 writes JSON quickly only for a shape that it knows.
  const covered: Record<string, unknown> = Object.fromEntries(names.map((name) => [name, undefined]));
  return (previous: string, row: Record<string, unknown>) => {
    for (const name of names) {
      const value = row[name];
      covered[name] = value instanceof Date ? value.getTime() : (value ?? undefined);
    }
    return sha256(previous + JSON.stringify(covered));
  };
}

const tableHasher = memoize((table: PgTable) => hasherOf(getTableColumns(table)));

export const chainHash = (previous: string, table: PgTable, row: Record<string, unknown>) =>
  tableHasher(table)(previous, row);

export type Link = Record<string, unknown> & { sequence: number; hash: string };

export interface Break {
  sequence: number;
  fault: string;
}

/** Whether the event with this number logs the erasure of that decision's arguments. */
export type ErasureCheck = (event: number, decision: number) => boolean;

function argumentsFault(row: Link, isLogged: ErasureCheck) {
  const { arguments: text = null, argumentsHash, erasureEvent = null } = row;
  if (text === null && erasureEvent === null && argumentsHash === undefined) return undefined;
  if (text === null) {
    const logged = typeof erasureEvent === 'number' && isLogged(erasureEvent, row.sequence);
    return logged ? undefined : 'its arguments are gone, and no event logs their erasure';
  }
  if (erasureEvent !== null) return 'it has arguments, though they were erased';
  return typeof text === 'string' && sha256(text) === argumentsHash ? undefined : 'its arguments were altered';
}

/** Recomputes a chain entry by entry, from behind the entry that it is given. */
export class ChainWalk {
  constructor(
    public sequence = 0,
    public hash = '',
  ) {}

  /** Every field of the row counts, so one that was slipped in breaks the chain too. */
  step(row: Link, isLogged: ErasureCheck): Break | undefined {
    const sequence = this.sequence + 1;
    if (row.sequence !== sequence) return { sequence, fault: `entry ${row.sequence} stands in its place` };
    if (row.hash !== hasherOf(row)(this.hash, row)) return { sequence, fault: 'it does not match its hash' };
    const fault = argumentsFault(row, isLogged);
    if (fault) return { sequence, fault };
    this.sequence = sequence;
    this.hash = row.hash;
    return undefined;
  }

  /** Checks that the walk has ended on this entry. */
  end(sequence: number, hash: string): Break | undefined {
    if (this.sequence < sequence) return { sequence: this.sequence + 1, fault: 'it is missing' };
    if (this.sequence > sequence) return { sequence: sequence + 1, fault: 'it lies beyond the stated end' };
    return this.hash === hash ? undefined : { sequence, fault: 'its hash is not the stated head' };
  }
}

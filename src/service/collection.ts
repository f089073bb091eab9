import { and, asc, count, desc, eq, getTableColumns, gt, lt, type SQL, sql } from 'drizzle-orm';
import { type PgColumn, type PgSelect, type PgTable, type SelectedFields, unionAll } from 'drizzle-orm/pg-core';
import { authorize } from '../auth/caller.ts';
import type { Scope } from '../auth/scopes.ts';
import { notFound } from '../common/errors.ts';
import { sequenceOf } from '../common/ids.ts';
import { distinct, groupBy, indexBy, present } from '../common/maps.ts';
import type { Maybe } from '../common/validate.ts';
import { among } from '../db/columns.ts';
import type { Transaction } from '../db/transaction.ts';
import { parseCursor } from '../streams/feed.ts';
import { batched } from './batched.ts';
import type { Context } from './context.ts';
import { keyCursor, type PageArgs, pageByRank, pageFrom, parseKeyCursor } from './paging.ts';

type Condition = SQL | undefined;
type Reader = Pick<Transaction, 'db' | 'organizationId'>;

interface Definition<Row> {
  /** As in "There is no agent". */
  noun: string;
  table: PgTable & Record<'organizationId' | 'id', PgColumn>;
  columns?: SelectedFields;
  /** What it takes to read every row. */
  scope: Scope;
  /** The rows that an agent's own key may read. Left out, it reads none. */
  own?: (agentId: string) => Condition;
  /** The rows of a shared table that belong to this collection. */
  only?: SQL;
  /** A field that is unique within a list. */
  orderBy: keyof Row & string;
  newestFirst?: boolean;
  /** The table has no index on its ids, which hold the sequence number instead. */
  hasLogIds?: boolean;
}

/** An optional filter. */
export const matching = <T>(column: PgColumn, value: Maybe<T>) =>
  value === null || value === undefined ? undefined : eq(column, value);

/** An optional filter on whether a condition holds. */
export const whether = (wanted: Maybe<boolean>, condition: SQL) =>
  typeof wanted !== 'boolean' ? undefined : wanted ? condition : sql`(${condition}) is not true`;

/** An optional search for text anywhere in any of the columns, in any letter case. */
export function containing(search: Maybe<string>, ...columns: PgColumn[]): Condition {
  if (!search) return undefined;
  return sql`strpos(lower(concat_ws(' ', ${sql.join(columns, sql`, `)}) collate "default"), lower(${search})) > 0`;
}

const STATEMENT_PARTS = 200;

/** Runs many selects of one shape as one statement, and gives each its own rows. */
export async function together<K, Row>(keys: readonly K[], select: (key: K, part: SQL.Aliased<number>) => PgSelect) {
  const results: Row[][] = [];
  for (let start = 0; start < keys.length; start += STATEMENT_PARTS) {
    const selects = keys
      .slice(start, start + STATEMENT_PARTS)
      .map((key, i) => select(key, sql<number>`${sql.raw(`${i}`)}`.as('part')));
    const [first, second, ...rest] = selects;
    const rows = await (second ? unionAll(present(first), second, ...rest) : present(first));
    const parts = groupBy(rows as (Row & { part: number })[], ({ part }) => part);
    results.push(...selects.map((_, i) => parts.get(i) ?? []));
  }
  return results;
}

/** Authorized, batched reads of one kind of row. This is where tenants and agents are kept apart. */
export function collection<Row extends { id: string }>(definition: Definition<Row>) {
  const { noun, table, scope, own, only, orderBy, newestFirst, hasLogIds } = definition;
  const all = getTableColumns(table);
  const columns = definition.columns ?? all;
  const order = present(all[orderBy]);

  function visible({ caller }: Context) {
    const mine = caller.agentId && own ? own(caller.agentId) : void authorize(caller, scope);
    return and(eq(table.organizationId, caller.organizationId), only, mine);
  }

  /** Looks rows up by a unique field. */
  function by(field: keyof Row & string) {
    return batched(async (ctx, keys: readonly string[]) => {
      const wanted =
        field === 'id' && hasLogIds ? among(order, distinct(keys.map(sequenceOf))) : among(all[field], distinct(keys));
      const rows = (await ctx.db
        .select(columns)
        .from(table)
        .where(and(visible(ctx), wanted))) as Row[];
      const found = indexBy(rows, (row): unknown => row[field]);
      return keys.map((key) => found.get(key) ?? null);
    });
  }

  const find = by('id');

  async function findIn(tx: Reader, id: string) {
    const where = and(eq(table.organizationId, tx.organizationId), only, eq(table.id, id));
    const [row] = await tx.db.select(columns).from(table).where(where);
    return row as Row | undefined;
  }

  const read = batched(
    (ctx, lists: readonly { where: Condition; limit: number; scores?: readonly SQL[]; offset?: number }[]) =>
      together<(typeof lists)[number], Row>(lists, ({ where, limit, scores = [], offset = 0 }, part) =>
        ctx.db
          .select({ ...columns, part })
          .from(table)
          .where(where)
          .orderBy(...scores.map((score) => desc(score)), newestFirst ? desc(order) : asc(order))
          .limit(limit)
          .offset(offset)
          .$dynamic(),
      ),
  );

  const total = batched(async (ctx, lists: readonly { where: Condition }[]) => {
    const counts = await together<(typeof lists)[number], { total: number }>(lists, ({ where }, part) =>
      ctx.db.select({ total: count(), part }).from(table).where(where).$dynamic(),
    );
    return counts.map(([row]) => row?.total ?? 0);
  });

  function behind(cursor: Maybe<string>) {
    if (!cursor) return undefined;
    if (order.dataType === 'number') return (newestFirst ? lt : gt)(order, sql`${parseCursor(cursor)}::bigint`);
    return (newestFirst ? lt : gt)(order, parseKeyCursor(cursor));
  }

  const cursorOf = (row: Row) => (order.dataType === 'number' ? String : keyCursor)(row[orderBy]);

  return {
    visible,
    by,
    find,

    async get(ctx: Context, id: string) {
      const row = await find(ctx, id);
      if (!row) throw notFound(noun, id);
      return row;
    },

    /** For a write, which has been authorized already. */
    findIn,

    async getIn(tx: Reader, id: string) {
      const row = await findIn(tx, id);
      if (!row) throw notFound(noun, id);
      return row;
    },

    count: (ctx: Context, ...conditions: Condition[]) => total(ctx, { where: and(visible(ctx), ...conditions) }),

    /** Highest scores first. */
    ranked(ctx: Context, args: PageArgs, scores: readonly SQL[], ...conditions: Condition[]) {
      const where = and(visible(ctx), ...conditions);
      return pageByRank(
        args,
        (offset, limit) => read(ctx, { where, limit, scores, offset }),
        () => total(ctx, { where }),
      );
    },

    page(ctx: Context, args: PageArgs, ...conditions: Condition[]) {
      const where = and(visible(ctx), ...conditions);
      const rest = and(where, behind(args.after));
      return pageFrom<Row>(args, {
        read: (limit) => read(ctx, { where: rest, limit }),
        count: () => total(ctx, { where }),
        cursorOf,
      });
    },
  };
}

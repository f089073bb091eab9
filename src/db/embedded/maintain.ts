import type postgres from 'postgres';

/**
 * Does the work of autovacuum and the checkpointer. Each table is a statement of its own, so other queries get a turn
 * in between.
 *
 * Growth is read from file sizes, which unlike the statistics survive a crash. A large table is due after 2,048 new
 * pages (16 MiB) rather than a share of its size, and VACUUM skips frozen pages, so one visit stays short.
 */
export async function maintain(sql: postgres.Sql): Promise<void> {
  const due = await sql<{ schema: string; name: string }[]>`
    select nspname as schema, relname as name
    from pg_class c join pg_namespace n on n.oid = relnamespace
    where relkind = 'r' and relpersistence = 'p' and (
      pg_relation_size(c.oid) / current_setting('block_size')::int - relpages > least(8 + relpages / 5, 2048)
      or pg_stat_get_dead_tuples(c.oid) > 1000 + reltuples / 5
      or age(relfrozenxid) > current_setting('autovacuum_freeze_max_age')::int
    )`;
  for (const { schema, name } of due) await sql`vacuum (freeze, analyze) ${sql.identifier(schema, name)}`.simple();
  await sql`checkpoint`.simple();
}

import { fileURLToPath } from 'node:url';
import { sql } from 'drizzle-orm';
import { readMigrationFiles } from 'drizzle-orm/migrator';
import type { PostgresJsDatabase } from 'drizzle-orm/postgres-js';
import { migrate as applyMigrations } from 'drizzle-orm/postgres-js/migrator';
import { SetupError } from '../common/errors.ts';
import { rootCause } from '../common/logger.ts';

export const settings = {
  migrationsFolder: fileURLToPath(new URL('../../drizzle', import.meta.url)),
  migrationsSchema: 'checkrein_meta',
  migrationsTable: 'migrations',
};

export const MIGRATION_LOCK = sql`select pg_advisory_xact_lock(hashtext('checkrein migrations'))`;

export async function migrate(db: PostgresJsDatabase) {
  try {
    await db.transaction(async (tx) => {
      // Nodes that start together take turns; Drizzle's migrator has no lock of its own.
      await tx.execute(MIGRATION_LOCK);
      await applyMigrations(tx, settings);
      const applied = await tx.execute(sql`select id from checkrein_meta.migrations`);
      if (applied.length > readMigrationFiles(settings).length) {
        throw new Error('a newer release of Checkrein has used it, so upgrade this one');
      }
    });
  } catch (error) {
    throw new SetupError(`Cannot prepare the database: ${rootCause(error).message}.`);
  }
}

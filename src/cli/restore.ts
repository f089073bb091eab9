import { readConfig } from '../config.ts';
import { databaseName, failing, withDatabase } from '../features/backup/connection.ts';
import { checkBackup } from '../features/backup/file.ts';
import { load, migrationsOf } from '../features/backup/load.ts';
import { requireSecret } from '../features/backup/secret.ts';
import { readSecret } from '../features/credentials/secret.ts';
import { print, warn } from './output.ts';

export async function restore(file: string, { withoutSecret }: { withoutSecret?: boolean }) {
  const config = readConfig(process.env);
  const header = await checkBackup(file);
  const migrations = migrationsOf(header);
  if (!withoutSecret) requireSecret(header, await readSecret(config));
  const { rows, foreignTables } = await withDatabase(config, (db) => load(db, file, migrations)).catch(
    failing(`Cannot restore ${file}`),
  );
  print([
    `Restored ${rows} rows into ${databaseName(config)}, as of ${header.takenAt}. The keys of that moment work here.`,
  ]);
  if (foreignTables.length > 0) warn(`Left out tables that are not Checkrein's: ${foreignTables.join(', ')}.`);
  if (!header.secret) return;
  if (withoutSecret)
    warn(
      'Without the old secret, enter each credential again, and the secrets of channels, mail accounts, MCP servers, the model and GitHub sync.',
    );
  else if (config.secret) print(['Start every node with this same CHECKREIN_SECRET.']);
}

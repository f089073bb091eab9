import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { and, eq } from 'drizzle-orm';
import { SYSTEM } from '../../auth/caller.ts';
import { SetupError } from '../../common/errors.ts';
import { sha256 } from '../../common/hash.ts';
import { type Logger, rootCause } from '../../common/logger.ts';
import type { Config } from '../../config.ts';
import type { Db } from '../../db/database.ts';
import type { Ledger } from '../../db/ledger.ts';
import { issueKey, revokeKeys } from '../keys/store.ts';
import { apiKeys } from '../keys/tables.ts';
import { foundOrganization } from './store.ts';
import { organizations } from './tables.ts';

const FROM_ENVIRONMENT = 'CHECKREIN_ADMIN_KEY';

export const adminKeyFile = (dataDir: string) => join(dataDir, 'admin-key');

export async function saveAdminKey(dataDir: string, secret: string) {
  try {
    await mkdir(dataDir, { recursive: true, mode: 0o700 });
    // The mode applies only to a new file.
    await rm(adminKeyFile(dataDir), { force: true });
    await writeFile(adminKeyFile(dataDir), `${secret}\n`, { mode: 0o600, flush: true });
  } catch (error) {
    throw new SetupError(`Cannot save the admin key in the data folder ${dataDir}: ${rootCause(error).message}.`);
  }
}

export async function findOwner(db: Db) {
  const [owner] = await db.select().from(organizations).where(eq(organizations.ownsServer, true));
  return owner;
}

/** A new value of the setting replaces the key that the old value gave. A revoked one stays revoked. */
function adoptAdminKey(ledger: Ledger, organizationId: string, secret: string, logger: Logger) {
  return ledger.write(organizationId, async (tx) => {
    const [known] = await tx.db
      .select()
      .from(apiKeys)
      .where(eq(apiKeys.secretHash, sha256(secret)));
    if (known?.revokedAt) logger.warn(`${FROM_ENVIRONMENT} holds a revoked key, so it has no effect. Set a new value.`);
    if (known) return;
    await revokeKeys(tx, SYSTEM, and(eq(apiKeys.name, FROM_ENVIRONMENT), eq(apiKeys.createdBy, SYSTEM)));
    issueKey(tx, SYSTEM, { name: FROM_ENVIRONMENT, role: 'ADMIN' }, secret);
  });
}

/** Makes sure of a first organization with an administrator. Returns the admin key if it had to make one. */
export async function firstStart(
  db: Db,
  ledger: Ledger,
  { adminKey, dataDir }: Config,
  logger: Logger,
): Promise<string | undefined> {
  const owner = await findOwner(db);
  if (owner) {
    if (adminKey) await adoptAdminKey(ledger, owner.id, adminKey, logger);
    return undefined;
  }
  try {
    return await foundOrganization(ledger, SYSTEM, { name: 'Default', ownsServer: true }, async (tx) => {
      const { secret } = issueKey(tx, SYSTEM, { name: adminKey ? FROM_ENVIRONMENT : 'admin', role: 'ADMIN' }, adminKey);
      if (adminKey) return undefined;
      // Before the commit, so that no crash leaves a key that nobody has.
      await saveAdminKey(dataDir, secret);
      return secret;
    });
  } catch (error) {
    // Another node may have been first.
    if (await findOwner(db)) return undefined;
    throw error;
  }
}

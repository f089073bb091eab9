import { createLogger } from '../common/logger.ts';
import { readConfig } from '../config.ts';
import { openDatabase } from '../db/database.ts';
import { FolderInUseError } from '../db/embedded/index.ts';
import { Ledger } from '../db/ledger.ts';
import { newSecret } from '../features/keys/store.ts';
import { saveAdminKey } from '../features/organizations/first-start.ts';
import { recoverAccess, requestRecovery } from '../features/organizations/recovery.ts';

export async function adminKey({ organization }: { organization?: string }) {
  const config = readConfig(process.env);
  const request = { secret: newSecret(), organizationId: organization };
  try {
    const database = await openDatabase(config, { logger: createLogger('error') });
    await recoverAccess(database.db, new Ledger(database), request).finally(database.close);
  } catch (error) {
    if (!(error instanceof FolderInUseError)) throw error;
    await requestRecovery(config.dataDir, request);
  }
  console.log(request.secret);
  if (!organization) await saveAdminKey(config.dataDir, request.secret);
}

import { existsSync, unwatchFile, watchFile } from 'node:fs';
import { readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { eq } from 'drizzle-orm';
import { z } from 'zod';
import { SYSTEM } from '../../auth/caller.ts';
import { SetupError } from '../../common/errors.ts';
import { rootCause } from '../../common/logger.ts';
import type { Db } from '../../db/database.ts';
import type { Ledger } from '../../db/ledger.ts';
import { issueKey } from '../keys/store.ts';
import { findOwner } from './first-start.ts';
import { organizations } from './tables.ts';

const requestSchema = z.object({ secret: z.string(), organizationId: z.string().optional() });

type Request = z.infer<typeof requestSchema>;

/** The way back in for whoever has the server's shell. */
export async function recoverAccess(db: Db, ledger: Ledger, { secret, organizationId }: Request) {
  const [organization] = organizationId
    ? await db.select().from(organizations).where(eq(organizations.id, organizationId))
    : [await findOwner(db)];
  if (!organization) {
    throw new SetupError(organizationId ? `There is no organization ${organizationId}.` : 'Run checkrein serve first.');
  }
  await ledger.write(organization.id, async (tx) =>
    issueKey(tx, SYSTEM, { name: 'recovered admin', role: 'ADMIN' }, secret),
  );
}

// Only one process can open the embedded database, so a running server is asked through its data folder.
const requestFile = (dataDir: string) => join(dataDir, 'recovery-request');
const answerFile = (dataDir: string) => join(dataDir, 'recovery-answer');

async function place(path: string, content: string) {
  await writeFile(`${path}.part`, content, { mode: 0o600 });
  await rename(`${path}.part`, path);
}

async function take(path: string) {
  const content = await readFile(path, 'utf8');
  await rm(path);
  return content;
}

/** Returns the function that stops watching. */
export function answerRecoveries(dataDir: string, db: Db, ledger: Ledger, onError: (error: unknown) => void) {
  async function answer() {
    if (!existsSync(requestFile(dataDir))) return;
    const request = requestSchema.parse(JSON.parse(await take(requestFile(dataDir))));
    const failure = await recoverAccess(db, ledger, request).catch((error) => rootCause(error).message);
    await place(answerFile(dataDir), failure ?? '');
  }
  watchFile(requestFile(dataDir), { interval: 250, persistent: false }, () => answer().catch(onError));
  // A request made while the server was starting is no change to the watcher.
  answer().catch(onError);
  return () => unwatchFile(requestFile(dataDir));
}

export async function requestRecovery(dataDir: string, request: Request) {
  await rm(answerFile(dataDir), { force: true });
  await place(requestFile(dataDir), JSON.stringify(request));
  for (let tries = 0; tries < 100 && !existsSync(answerFile(dataDir)); tries++) await sleep(100);
  await rm(requestFile(dataDir), { force: true });
  const failure = await take(answerFile(dataDir)).catch(() => `The server that holds ${dataDir} did not answer.`);
  if (failure) throw new SetupError(failure);
}

import { and, desc, eq } from 'drizzle-orm';
import type { Actor } from '../../auth/caller.ts';
import { ApiError } from '../../common/errors.ts';
import { type Kind, newId } from '../../common/ids.ts';
import type { Maybe } from '../../common/validate.ts';
import type { Db } from '../../db/database.ts';
import type { Transaction } from '../../db/transaction.ts';
import { type Version, versions } from './tables.ts';

/** What comes with every edit of something versioned. */
export interface Revision {
  note?: Maybe<string>;
  expectedVersion?: Maybe<number>;
}

export async function latestVersion(db: Db, organizationId: string, subject: string): Promise<Version | undefined> {
  const [version] = await db
    .select()
    .from(versions)
    .where(and(eq(versions.organizationId, organizationId), eq(versions.subject, subject)))
    .orderBy(desc(versions.number))
    .limit(1);
  return version;
}

/** The version that an edit builds on. CONFLICT if it is not the one that the editor saw. */
export async function baseVersion(tx: Transaction, subject: string, { expectedVersion }: Revision) {
  const base = await latestVersion(tx.db, tx.organizationId, subject);
  const number = base?.number ?? 0;
  if ((expectedVersion ?? number) !== number) {
    const message = `The current version is ${number}, not ${expectedVersion}. Read it, then repeat your change.`;
    throw new ApiError('CONFLICT', message, 'expectedVersion');
  }
  return base;
}

interface NewVersion {
  kind: Kind;
  subject: string;
  base: Version | undefined;
  author: Actor;
  note: Maybe<string>;
}

export async function addVersion(tx: Transaction, { kind, subject, base, author, note }: NewVersion) {
  const version: Version = {
    organizationId: tx.organizationId,
    subject,
    number: (base?.number ?? 0) + 1,
    id: newId(kind),
    previousId: base?.id ?? null,
    author,
    note: note ?? null,
    createdAt: tx.now,
  };
  await tx.insert(versions, [version]);
  return version;
}

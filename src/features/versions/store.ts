import { and, desc, eq } from 'drizzle-orm';
import type { Actor } from '../../auth/caller.ts';
import { ApiError, notFound } from '../../common/errors.ts';
import { type Kind, newId } from '../../common/ids.ts';
import type { Maybe } from '../../common/validate.ts';
import type { Db } from '../../db/database.ts';
import type { Transaction } from '../../db/transaction.ts';
import type { Version, VersionTable } from './tables.ts';

/** What comes with every edit of something versioned. */
export interface Revision {
  note?: Maybe<string>;
  expectedVersion?: Maybe<number>;
}

interface Reader {
  db: Db;
  organizationId: string;
}

/** The versions of one kind of thing. */
export function history<T extends VersionTable>(kind: Kind, table: T) {
  type Row = T['$inferSelect'] & Version;

  async function find({ db, organizationId }: Reader, subject: string, number?: number) {
    const [version] = await db
      .select()
      .from(table as VersionTable)
      .where(
        and(
          eq(table.organizationId, organizationId),
          eq(table.subject, subject),
          number === undefined ? undefined : eq(table.number, number),
        ),
      )
      .orderBy(desc(table.number))
      .limit(1);
    return version as Row | undefined;
  }

  return {
    latest: (reader: Reader, subject: string) => find(reader, subject),

    async numbered(reader: Reader, subject: string, number: number) {
      const version = await find(reader, subject, number);
      if (!version) throw notFound('version', String(number));
      return version;
    },

    /** The version that an edit builds on. CONFLICT if it is not the one that the editor saw. */
    async base(tx: Transaction, subject: string, { expectedVersion }: Revision) {
      const base = await find(tx, subject);
      const number = base?.number ?? 0;
      if (base && (expectedVersion ?? number) !== number) {
        const message = `The current version is ${number}, not ${expectedVersion}. Read it, then repeat your change.`;
        throw new ApiError('CONFLICT', message, 'expectedVersion');
      }
      return base;
    },

    async add(
      tx: Transaction,
      {
        subject,
        base,
        author,
        note,
      }: { subject: string; base: Version | undefined; author: Actor; note: Maybe<string> },
      content: Omit<Row, keyof Version>,
    ) {
      const version = {
        ...content,
        organizationId: tx.organizationId,
        subject,
        number: (base?.number ?? 0) + 1,
        id: newId(kind),
        previousId: base?.id ?? null,
        author,
        note: note ?? null,
        createdAt: tx.now,
      } as Row;
      await tx.insert(table, [version]);
      return version;
    },
  };
}

import { and, desc, eq, gt, sql } from 'drizzle-orm';
import type { Actor } from '../../auth/caller.ts';
import { among } from '../../db/columns.ts';
import type { Db } from '../../db/database.ts';
import type { Transaction } from '../../db/transaction.ts';
import { type Delivery, type MailSend, mailSendOutcomes, mailSends } from './tables.ts';

const REPEAT_MS = 10 * 60_000;

interface Log {
  db: Db;
  organizationId: string;
}

/** The recent attempt at the same message, unless it definitely failed. */
export async function earlierAttempt({ db, organizationId }: Log, fingerprint: string, now: number) {
  const [row] = await db
    .select({ attempt: mailSends })
    .from(mailSends)
    .leftJoin(
      mailSendOutcomes,
      and(eq(mailSendOutcomes.organizationId, organizationId), eq(mailSendOutcomes.id, mailSends.id)),
    )
    .where(
      and(
        eq(mailSends.organizationId, organizationId),
        eq(mailSends.fingerprint, fingerprint),
        gt(mailSends.createdAt, new Date(now - REPEAT_MS)),
        sql`${mailSendOutcomes.status} is distinct from 'FAILED'`,
      ),
    )
    .orderBy(desc(mailSends.createdAt))
    .limit(1);
  return row?.attempt;
}

export const readOutcomes = ({ db, organizationId }: Log, ids: readonly string[]) =>
  db
    .select()
    .from(mailSendOutcomes)
    .where(and(eq(mailSendOutcomes.organizationId, organizationId), among(mailSendOutcomes.id, ids)));

/** Gives the earlier attempt instead, if there is one. The organization's lock settles a race. */
export async function addAttempt(tx: Transaction, actor: Actor, given: Omit<MailSend, 'organizationId' | 'createdAt'>) {
  const earlier = await earlierAttempt(tx, given.fingerprint, tx.now.getTime());
  if (earlier) return earlier;
  const attempt = { ...given, organizationId: tx.organizationId, createdAt: tx.now };
  const { id, agentId, accountId, decisionId, messageId, attachments } = attempt;
  tx.append(mailSends, attempt);
  const after = { accountId, decisionId, messageId, attachments };
  tx.record({ type: 'MAIL_SEND_ATTEMPTED', actor, subjectId: id, agentId, after });
  return attempt;
}

export function addOutcome(tx: Transaction, actor: Actor, { id, agentId }: MailSend, delivery: Delivery) {
  tx.append(mailSendOutcomes, { ...delivery, organizationId: tx.organizationId, id, createdAt: tx.now });
  const after = { status: delivery.status, accepted: delivery.accepted.length, rejected: delivery.rejected.length };
  tx.record({ type: 'MAIL_SEND_ENDED', actor, subjectId: id, agentId, after });
}

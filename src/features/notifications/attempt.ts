import { rootCause } from '../../common/logger.ts';
import type { Egress, Outbound } from '../../common/outbound.ts';
import { visible } from '../../common/visible.ts';
import type { Db } from '../../db/database.ts';
import type { Vault } from '../credentials/vault.ts';
import { TEST_NOTICE } from './notices.ts';
import { type EmailTarget, sendEmail } from './senders/email.ts';
import { type SlackTarget, sendSlack, sendWebhook, type WebhookTarget } from './senders/http.ts';
import { settle } from './store.ts';
import type { Channel, Delivery } from './tables.ts';

export type Target = WebhookTarget | SlackTarget | EmailTarget;

export interface Means {
  db: Db;
  vault: Vault;
  outbound: Outbound;
}

/** Shorter than a lease, so that no two nodes send one delivery at once. */
const TIMEOUT_SECONDS = 10;

/** The rest after each failed attempt: about a day in all. */
const BACK_OFF_SECONDS = [1, 5, 30, 120, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600];

function send(egress: Egress, target: Target, delivery: Delivery, signal: AbortSignal) {
  switch (target.kind) {
    case 'WEBHOOK':
      return sendWebhook(egress, target, delivery, signal);
    case 'SLACK':
      return sendSlack(egress, target, delivery, signal);
    case 'EMAIL':
      return sendEmail(egress, target, delivery, signal);
  }
}

/** Sends a leased delivery once, and records how that went. Aborting `cut` ends the attempt early. */
export async function attempt(
  { db, vault, outbound }: Means,
  { organizationId, id, sealed }: Channel,
  delivery: Delivery,
  cut = new AbortController(),
) {
  const expire = () => cut.abort(new Error(`There was no answer within ${TIMEOUT_SECONDS} seconds.`));
  const timer = setTimeout(expire, TIMEOUT_SECONDS * 1000);
  let failure: string | null = null;
  try {
    const target: Target = JSON.parse(vault.open(organizationId, id, sealed));
    await send(outbound.for(organizationId), target, delivery, cut.signal);
  } catch (error) {
    const { message, code } = rootCause(cut.signal.reason ?? error);
    failure = visible((message || `The connection failed: ${code}.`).slice(0, 300));
  } finally {
    clearTimeout(timer);
  }
  const rest = delivery.notice.type === TEST_NOTICE.type ? undefined : BACK_OFF_SECONDS[delivery.attempts - 1];
  return settle(db, delivery, failure, rest);
}

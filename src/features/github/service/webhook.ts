import { createHmac, timingSafeEqual } from 'node:crypto';
import type { Services } from '../../../service/context.ts';
import { findSync, NOW, secretsOf, updateSync } from '../store.ts';

export const WEBHOOK_PATH = '/github/webhook';

/** Whether the delivery is genuine. If so it makes a round due, and its content is not used. */
export async function receiveWebhook({ db, vault }: Services, organizationId: string, signature: string, body: Buffer) {
  const given = /^sha256=([0-9a-f]{64})$/.exec(signature)?.[1];
  const sync = given && /^\w{1,64}$/.test(organizationId) && (await findSync(db, organizationId));
  if (!sync) return false;
  const expected = createHmac('sha256', secretsOf(vault, sync).webhookSecret).update(body).digest();
  if (!timingSafeEqual(expected, Buffer.from(given, 'hex'))) return false;
  await updateSync(db, sync, { dueAt: NOW });
  return true;
}

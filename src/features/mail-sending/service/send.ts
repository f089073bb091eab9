import { setTimeout as sleep } from 'node:timers/promises';
import { callingAgent } from '../../../auth/caller.ts';
import { ApiError } from '../../../common/errors.ts';
import { newId } from '../../../common/ids.ts';
import { maskText } from '../../../common/secrets.ts';
import { readClock } from '../../../db/logs.ts';
import { finalRecipients } from '../../../engine/gates/mail.ts';
import { change } from '../../../service/change.ts';
import type { Context } from '../../../service/context.ts';
import { refuseStopped } from '../../../service/facts.ts';
import { UnknownOutcome } from '../../../service/served-tool.ts';
import { withImap } from '../../mail/connect.ts';
import type { MailCall } from '../../mail/service/tool.ts';
import { fileIn } from '../copies.ts';
import { deliver } from '../deliver.ts';
import { compose, fingerprintOf, type Message } from '../message.ts';
import { addAttempt, addOutcome, earlierAttempt, readOutcomes } from '../store.ts';
import type { Delivery } from '../tables.ts';

const WAIT_MS = 20_000;
const POLL_MS = 100;
const COPY_MS = 15_000;

export const readerOf = ({ db, caller }: Context) => ({
  db,
  organizationId: caller.organizationId,
  agentId: callingAgent(caller),
});

/** An address can hold a secret. */
const masked = (addresses: readonly string[]) => Promise.all(addresses.map(maskText));

/** Names the attempt that a message repeats, so that a full budget does not hide that it was sent. */
export async function markRepeat(ctx: Context, message: Message): Promise<Message> {
  const earlier = await earlierAttempt(readerOf(ctx), fingerprintOf(message), await readClock(ctx.db));
  return earlier ? { ...message, repeats: earlier.id } : message;
}

/** Only a message that was sent is a success. */
function answer(sendId: string, { status, accepted, rejected, detail }: Delivery) {
  if (status === 'SENT') return { sendId, status, accepted, rejected };
  if (status === 'FAILED') throw new ApiError('UNAVAILABLE', `The message was not sent (${sendId}). ${detail}`);
  throw new UnknownOutcome(`It is unknown whether the message was sent (${sendId}); do not send it again. ${detail}`);
}

/** The attempt may still be under way, on any node. */
async function answerRepeat({ ctx, signal }: MailCall, sendId: string) {
  for (const deadline = Date.now() + WAIT_MS; Date.now() < deadline; await sleep(POLL_MS, undefined, { signal })) {
    const [outcome] = await readOutcomes(readerOf(ctx), [sendId]);
    if (outcome) return { ...answer(sendId, outcome), repeated: true };
  }
  return answer(sendId, { status: 'UNKNOWN', accepted: [], rejected: [], detail: 'The attempt has no outcome yet.' });
}

/** A stop does not cut this short: the message has left, and its owner should find it. */
const copyToSent = ({ ctx, account }: MailCall, raw: Buffer) =>
  withImap(ctx, account, (imap) => fileIn(imap, 'Sent', raw), AbortSignal.timeout(COPY_MS)).then(
    () => true,
    () => false,
  );

export function refuseOtherAccount({ accountId }: Message, { account }: MailCall) {
  if (accountId !== account.id) throw new ApiError('CONFLICT', "This agent's mail account has changed; call again.");
}

export async function send(message: Message, call: MailCall) {
  const { ctx, account, decisionId, signal } = call;
  refuseOtherAccount(message, call);
  if (message.repeats) return answerRepeat(call, message.repeats);

  const reader = readerOf(ctx);
  const { organizationId, agentId } = reader;
  const { actor } = ctx.caller;
  const { raw, messageId } = await compose(reader, message);
  const recipients = finalRecipients(message);
  const entry = {
    ...{ id: newId('MailSend'), accountId: account.id, agentId, decisionId, messageId },
    fingerprint: fingerprintOf(message),
    recipients: await masked(recipients),
    attachments: message.attachments.map(({ name, sha256 }) => ({ name, sha256 })),
  };
  const attempt = await change(ctx, 'agent:act', async (tx) => {
    await refuseStopped(tx, agentId);
    return addAttempt(tx, actor, entry);
  });
  if (attempt.id !== entry.id) return answerRepeat(call, attempt.id);

  const delivery = await deliver(ctx, account, recipients, raw, signal);
  const logged = { ...delivery, accepted: await masked(delivery.accepted), rejected: await masked(delivery.rejected) };
  // Written even if the key has lapsed. If it cannot be, the attempt stands with no outcome, which bars a repeat.
  await ctx.ledger.write(organizationId, async (tx) => addOutcome(tx, actor, attempt, logged)).catch(() => {});
  return { ...answer(attempt.id, delivery), repeated: false, copiedToSent: await copyToSent(call, raw) };
}

import { present } from '../../common/maps.ts';
import { type Arguments, canonicalArguments } from '../arguments.ts';
import { type Case, type Gate, PASS } from '../case.ts';
import { MASTER } from '../grid.ts';
import type { Draw } from '../meter.ts';
import { isPlain, recipientsOf } from '../recipients.ts';
import type { Finding, MailboxFacts } from '../types.ts';
import { budgetDraws, budgetGate, shortfall } from './budget.ts';

export const SEND = 'mail__send';
export const REPLY = 'mail__reply';
export const RECIPIENT_ARGUMENTS = ['to', 'cc', 'bcc'];

export const sendsMail = (tool: string | undefined) => tool === SEND || tool === REPLY;

/** What is judged and charged, and the SMTP envelope. No setting of the tool has a say in it. */
export const finalRecipients = (args: Arguments) => recipientsOf(args, RECIPIENT_ARGUMENTS);

export const accountDraw = ({ id, sendLimit, sendWindowSeconds }: MailboxFacts, units: number): Draw => ({
  meter: `${id} send`,
  units,
  max: sendLimit,
  windowSeconds: sendWindowSeconds,
});

const mailboxOf = ({ snapshot, call }: Case) => (sendsMail(call.tool) ? snapshot.mailboxes.get(call.agentId) : null);

/** A call that names the attempt that it repeats sends nothing. */
function drawOf(c: Case) {
  const mailbox = mailboxOf(c);
  if (!mailbox || c.call.arguments.repeats) return undefined;
  return accountDraw(mailbox, finalRecipients(c.call.arguments).length || 1);
}

/** A repeat reaches nobody, so it counts only as a call. A harness could add `repeats` to a message that it does send. */
const boundsOf = ({ call, bounds }: Case) =>
  call.served && call.arguments.repeats && sendsMail(call.tool)
    ? bounds.filter(({ workflow }) => workflow.key === MASTER)
    : bounds;

/** What the call takes from the grid's limits and its account's, if it is allowed. */
export function limitDraws(c: Case) {
  const draw = drawOf(c);
  return draw ? [...budgetDraws(c), draw] : budgetDraws(c, boundsOf(c));
}

const refusal = (message: string): Finding[] => [{ outcome: 'DENY', code: 'MAILBOX', message }];

function isListed(allowlist: readonly string[], address: string) {
  return isPlain(address) && (allowlist.includes(address) || allowlist.includes(address.slice(address.indexOf('@'))));
}

const apartFromWording = ({ subject, text, ...rest }: Arguments) =>
  canonicalArguments({ ...rest, subject: typeof subject, text: typeof text }).json;

/** A sanitizer's arguments are the ones that run, so all that was judged must be the same in them. */
function isRedirected({ call, passage }: Case) {
  const cleaned = passage?.remedy?.input?.arguments;
  return cleaned !== undefined && apartFromWording(cleaned) !== apartFromWording(call.arguments);
}

function mailboxFindings(c: Case): readonly Finding[] {
  const mailbox = mailboxOf(c);
  if (!mailbox) return refusal('This agent has no mail account; do without sending.');
  const { arguments: args, secrets } = c.call;
  if (args.accountId !== undefined && args.accountId !== mailbox.id) {
    return refusal("This agent's mail account has changed; make the call again.");
  }
  if (isRedirected(c)) return refusal('A sanitizer changed more than the subject and text; tell an administrator.');
  const { allowlist } = mailbox;
  if (allowlist?.length === 0) return refusal("The mail account's allowlist is empty; do without sending.");
  const stranger = allowlist && finalRecipients(args).find((address) => !isListed(allowlist, address));
  if (stranger) {
    // A reason is stored, so it must not quote a secret.
    const who = secrets.length === 0 && isPlain(stranger) ? stranger.slice(0, 254) : 'A recipient';
    return refusal(`${who} is not on the mail account's allowlist; leave that recipient out.`);
  }
  const draw = drawOf(c);
  const lack = draw && shortfall(present(c.state.meters.get(draw.meter)), draw, 'the mail account', c.now);
  return lack ? [lack] : PASS;
}

/** The grid's budgets with the account's budget and allowlist, which no trial waives. A denial goes first. */
export const limitsGate: Gate = (c) =>
  sendsMail(c.call.tool)
    ? [...mailboxFindings(c), ...budgetGate(c, boundsOf(c))].sort(
        (a, b) => Number(b.outcome === 'DENY') - Number(a.outcome === 'DENY'),
      )
    : budgetGate(c);

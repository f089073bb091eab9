import { z } from 'zod';
import { badInput } from '../../common/errors.ts';
import { isPlain } from '../../engine/recipients.ts';

const MAX_RECIPIENTS = 100;

/** Stray dots would have to be quoted, and a numeric domain may be read as an IP address. */
const WELL_FORMED = /^[^.@]+(\.[^.@]+)*@([^.]+\.)+[a-z][^.]*$/i;

export const isAddress = (text: string) => text.length <= 254 && isPlain(text) && WELL_FORMED.test(text);

export const addresses = z
  .array(z.string().refine(isAddress, 'must be one plain address, such as ada@example.com, with no name or quotes'))
  .max(MAX_RECIPIENTS);

/** Each address once, in lower case, in the first list that has it. */
export function settleRecipients(given: Partial<Record<'to' | 'cc' | 'bcc', readonly string[]>>) {
  const seen = new Set<string>();
  const fresh = (list: readonly string[] = []) =>
    list.map((address) => address.toLowerCase()).filter((address) => !seen.has(address) && seen.add(address));
  const lists = { to: fresh(given.to), cc: fresh(given.cc), bcc: fresh(given.bcc) };
  if (seen.size === 0) throw badInput('to', 'a message needs a recipient');
  if (seen.size > MAX_RECIPIENTS) throw badInput('to', `a message can have ${MAX_RECIPIENTS} recipients in all`);
  return { ...lists, recipients: [...seen] };
}

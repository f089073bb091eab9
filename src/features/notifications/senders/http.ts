import { Webhook } from 'standardwebhooks';
import type { Egress } from '../../../common/outbound.ts';
import type { Delivery } from '../tables.ts';
import { details, factsOf, headline } from './text.ts';

export interface WebhookTarget {
  kind: 'WEBHOOK';
  url: string;
  secret: string;
}

export interface SlackTarget {
  kind: 'SLACK';
  url: string;
}

const MAX_SLACK_SECTION = 3000;

async function post(egress: Egress, url: string, body: string, signal: AbortSignal, headers = {}) {
  const response = await egress.fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'user-agent': 'checkrein', ...headers },
    body,
    signal,
  });
  // The body is never read: it may be endless, or repeat the URL.
  await response.body?.cancel();
  if (!response.ok) throw new Error(`The receiver answered with HTTP status ${response.status}.`);
}

export function sendWebhook(egress: Egress, { url, secret }: WebhookTarget, delivery: Delivery, signal: AbortSignal) {
  const { id, notice, createdAt, organizationId, eventId } = delivery;
  const { type, severity, title } = notice;
  const data = { title, severity, ...Object.fromEntries(factsOf(notice)), organizationId, eventId };
  const body = JSON.stringify({ type, timestamp: createdAt, data });
  const now = new Date();
  return post(egress, url, body, signal, {
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
    'webhook-signature': new Webhook(secret).sign(id, now, body),
  });
}

const plainText = (text: string) => ({ type: 'plain_text', text, emoji: false });

export function sendSlack(egress: Egress, { url }: SlackTarget, { notice }: Delivery, signal: AbortSignal) {
  const escaped = details(notice).replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  const sections = escaped
    ? [{ type: 'section', text: plainText(escaped.slice(0, MAX_SLACK_SECTION).toWellFormed()) }]
    : [];
  const message = {
    // Slack reads markup in this field, so it holds the server's words alone.
    text: headline(notice),
    blocks: [{ type: 'header', text: plainText(headline(notice)) }, ...sections],
    unfurl_links: false,
    unfurl_media: false,
  };
  return post(egress, url, JSON.stringify(message), signal);
}

import type { RequestListener } from 'node:http';
import { receiveWebhook } from '../features/github/service/webhook.ts';
import type { Services } from '../service/context.ts';
import { discardBody, readBody } from './body.ts';
import { sendText } from './operations.ts';

export const createGitHubWebhook =
  (services: Services): RequestListener =>
  (request, response) => {
    if (request.method !== 'POST') return sendText(response.setHeader('allow', 'POST'), 405, 'Webhooks are posted.');
    const organizationId = new URLSearchParams(request.url?.split('?')[1]).get('organization') ?? '';
    readBody(request, (body) => {
      if (!body) return sendText(response, 413, discardBody(request).message);
      receiveWebhook(services, organizationId, String(request.headers['x-hub-signature-256']), body).then(
        (genuine) => (genuine ? sendText(response, 202, 'Accepted.') : sendText(response, 401, 'Wrong signature.')),
        () => sendText(response, 503, 'The signature cannot be checked now.'),
      );
    });
  };

import { createPrivateKey } from 'node:crypto';
import { request } from '@octokit/request';
import { SignJWT } from 'jose';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { ApiError } from '../../common/errors.ts';
import { rootCause } from '../../common/logger.ts';
import { readJson } from '../../common/post-json.ts';
import type { Reach } from '../flow-sessions/externals.ts';
import { secretsOf, updateSync } from './store.ts';
import type { Sync } from './tables.ts';

const TIMEOUT_MS = 15_000;
const MAX_REPLY_BYTES = 16 * 2 ** 20;
const MINUTE_MS = 60_000;

const withId = z.object({ id: z.number() });
const grant = z.object({ token: z.string(), expires_at: z.coerce.date() });
const complaint = z.object({
  message: z.string(),
  errors: z.array(z.object({ message: z.string().optional() })).catch([]),
});

const tokens = new LRUCache<string, z.infer<typeof grant>>({ max: 10_000 });

class GitHubError extends ApiError {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super('UNAVAILABLE', message.slice(0, 500).replaceAll('\0', '').toWellFormed());
  }
}

export class RateLimited extends GitHubError {
  constructor(until: Date) {
    super(`GitHub's rate limit holds until ${until.toISOString()}.`);
  }
}

/** When requests may go on, if the reply is a rate limit's. */
function limitOf({ status, headers }: Response, message: string) {
  const spent = headers.get('x-ratelimit-remaining') === '0';
  const after = Number(headers.get('retry-after'));
  if (status !== 429 && !(status === 403 && (spent || after || /rate limit/i.test(message)))) return undefined;
  const untilReset = spent ? Number(headers.get('x-ratelimit-reset')) * 1000 - Date.now() : 0;
  const wait = after * 1000 || untilReset || MINUTE_MS;
  return new Date(Date.now() + Math.min(Math.max(wait, 1000), 60 * MINUTE_MS));
}

type Parameters = Record<string, unknown>;

/** GitHub's REST API, as the app's installation. Routes get `owner` and `repo` from the connection. */
export class GitHub {
  readonly owner: string;
  readonly repo: string;

  constructor(
    private readonly reach: Reach,
    private readonly sync: Sync,
    private readonly signal?: AbortSignal,
  ) {
    [this.owner = '', this.repo = ''] = sync.repository.split('/');
  }

  async call<T>(route: string, reply: z.ZodType<T>, parameters: Parameters = {}) {
    const send = async () => this.#send(await this.#token(), route, reply, { ...this.#place, ...parameters });
    return send().catch((error: unknown) => {
      // A token can be revoked, or expire early by GitHub's clock.
      if (error instanceof GitHubError && error.status === 401 && tokens.delete(this.sync.id)) return send();
      throw error;
    });
  }

  /** With a first commit, since the Git routes refuse an empty repository. */
  async createRepository() {
    const { owner: org, repo: name } = this;
    const { token } = await this.#grant('GET /orgs/{org}/installation', { org }, {}).catch((error: unknown) => {
      if (!(error instanceof GitHubError && error.status === 404)) throw error;
      throw new GitHubError(
        `The app is not installed on an organization named ${org}. For a personal account, create the repository yourself and connect it.`,
      );
    });
    await this.#send(token, 'POST /orgs/{org}/repos', withId, { org, name, private: true, auto_init: true });
  }

  get #place() {
    return { owner: this.owner, repo: this.repo };
  }

  async #token() {
    const known = tokens.get(this.sync.id);
    if (known && known.expires_at.getTime() > Date.now() + MINUTE_MS) return known.token;
    const fresh = await this.#grant('GET /repos/{owner}/{repo}/installation', this.#place, {
      repositories: [this.repo],
    });
    tokens.set(this.sync.id, fresh);
    return fresh.token;
  }

  async #grant(installation: string, place: Parameters, reach: Parameters) {
    const now = Math.floor(Date.now() / 1000);
    // Dated back, and short of GitHub's ten minutes, since clocks differ.
    const jwt = await new SignJWT({ iss: this.sync.appId, iat: now - 60, exp: now + 480 })
      .setProtectedHeader({ alg: 'RS256', typ: 'JWT' })
      .sign(createPrivateKey(secretsOf(this.reach.vault, this.sync).privateKey));
    const { id } = await this.#send(jwt, installation, withId, place);
    const route = 'POST /app/installations/{installation_id}/access_tokens';
    return this.#send(jwt, route, grant, { installation_id: id, ...reach });
  }

  async #send<T>(token: string, route: string, reply: z.ZodType<T>, parameters: Parameters) {
    const { apiUrl: baseUrl, organizationId, limitedUntil } = this.sync;
    if (limitedUntil && limitedUntil > new Date()) throw new RateLimited(limitedUntil);
    // Only the building of the request is Octokit's: it would read a reply of any size.
    const { url, method, headers, body } = request.endpoint(route, { ...parameters, baseUrl });
    const response = await this.reach.outbound
      .for(organizationId)
      .fetch(url, {
        method,
        headers: { ...(headers as object), authorization: `Bearer ${token}`, 'x-github-api-version': '2022-11-28' },
        body: body ? JSON.stringify(body) : undefined,
        signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(this.signal ? [this.signal] : [])]),
      })
      .catch((error: unknown) => {
        throw new GitHubError(`GitHub cannot be reached: ${rootCause(error).message}`);
      });
    const data = await readJson(response.body, MAX_REPLY_BYTES).catch((error: Error) => ({ message: error.message }));
    const parsed = reply.safeParse(data);
    if (response.ok && parsed.success) return parsed.data;

    const { message = 'The reply is not as expected.', errors = [] } = complaint.safeParse(data).data ?? {};
    const until = limitOf(response, message);
    if (until) {
      await updateSync(this.reach.db, this.sync, { limitedUntil: until });
      throw new RateLimited(until);
    }
    const causes = [message, ...errors.flatMap((error) => error.message ?? [])].join(' ');
    const what = `${method} ${new URL(url).pathname}`;
    throw new GitHubError(`GitHub answered ${response.status} to ${what}: ${causes}`, response.status);
  }
}

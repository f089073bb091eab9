import { createHash, createHmac, generateKeyPairSync, randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Ajv } from 'ajv';
import { jwtVerify } from 'jose';
import { expect, onTestFinished } from 'vitest';
import { receiver } from './notifications.ts';

const keys = generateKeyPairSync('rsa', { modulusLength: 2048 });

/** GitHub issues its keys as PKCS#1. */
export const APP = {
  appId: '1234',
  privateKey: keys.privateKey.export({ type: 'pkcs1', format: 'pem' }),
  webhookSecret: 'the-secret-of-the-webhook',
  repository: 'acme/policy',
};

// The package's index would load every variant of the description.
const require = createRequire(import.meta.url);
const SPEC = JSON.parse(readFileSync(require.resolve('@octokit/openapi/generated/api.github.com.json'), 'utf8'));
const resolved = (node) =>
  node.$ref
    ? node.$ref
        .split('/')
        .slice(1)
        .reduce((at, key) => at[key], SPEC)
    : node;

/** OpenAPI 3.0 as JSON Schema: references are written out, and `nullable` is a choice. */
function plain(node) {
  if (Array.isArray(node)) return node.map(plain);
  if (!node || typeof node !== 'object') return node;
  const { nullable, example, ...rest } = resolved(node);
  const schema = Object.fromEntries(Object.entries(rest).map(([key, value]) => [key, plain(value)]));
  return nullable === true ? { anyOf: [{ type: 'null' }, schema] } : schema;
}

const ajv = new Ajv({ strict: false, validateFormats: false, code: { optimize: false } });
const validators = new Map();

function conform(schema, value, what) {
  if (!validators.has(schema)) validators.set(schema, ajv.compile(plain(schema)));
  const validate = validators.get(schema);
  if (!validate(value)) throw new Error(`${what}: ${ajv.errorsText(validate.errors)}`);
}

/** The least that a schema requires, with the given values laid over it. */
function filled(node, given) {
  const schema = resolved(node);
  if (given === null || (given === undefined && schema.nullable)) return null;
  if (schema.type === 'array') return (given ?? []).map((item) => filled(schema.items, item));
  if (!schema.properties) {
    const choice = (schema.anyOf ?? schema.oneOf)?.[0];
    if (choice) return filled(choice, given);
    return given ?? schema.enum?.[0] ?? { string: '', integer: 1, boolean: false, object: {} }[schema.type];
  }
  const names = new Set([...(schema.required ?? []), ...Object.keys(given ?? {})]);
  return Object.fromEntries([...names].map((name) => [name, filled(schema.properties[name], given?.[name])]));
}

function checkRequest(operation, path, query, body) {
  const parameters = operation.parameters.map(resolved);
  for (const [name, value] of Object.entries({ ...path, ...query })) {
    const { schema } = parameters.find((known) => known.name === name) ?? {};
    if (!schema) throw new Error(`There is no parameter ${name}.`);
    conform(schema, schema.type === 'integer' ? Number(value) : value, name);
  }
  const schema = operation.requestBody?.content['application/json'].schema;
  if (body === undefined && !operation.requestBody?.required) return;
  conform(schema, body, 'The request');
  const stray = Object.keys(body).find((name) => !schema.properties[name]);
  if (stray) throw new Error(`There is no field ${stray}.`);
}

const sha1 = (text) => createHash('sha1').update(text).digest('hex');
const REPO = '/repos/{owner}/{repo}';
const NOT_FOUND = [404, { message: 'Not Found' }];

/**
 * GitHub on loopback, with the organization "acme" and at most one repository, which starts with `files`.
 * A request or a reply that strays from GitHub's OpenAPI description fails the test.
 */
export async function gitHub(files?) {
  const [blobs, trees, commits, refs, tokens] = [new Map(), new Map(), new Map(), new Map(), new Map()];
  const faults = [];
  const store = (map, value, id = sha1(randomUUID())) => map.set(id, value) && id;
  const blob = (text) => store(blobs, text, sha1(`blob ${Buffer.byteLength(text)}\0${text}`));
  const filesAt = (commit) => trees.get(commits.get(commit).tree);
  const kept = (texts) => Object.fromEntries(Object.entries(texts).filter(([, text]) => text !== null));
  const commit = (changes, parent = refs.get('heads/main')) =>
    store(commits, { tree: store(trees, kept({ ...(parent && filesAt(parent)), ...changes })), parent });
  const pointer = (ref) => ({ ref: `refs/${ref}`, object: { sha: refs.get(ref) } });

  const hub = {
    pulls: [],
    checks: [],
    /** Each request's route. */
    calls: [],
    created: undefined,
    tokenSeconds: 3600,
    /** May answer a request in GitHub's place, with [status, body, headers]. */
    intercept: async (_route) => undefined,
    revokeTokens: () => tokens.clear(),
    files: (at = refs.get('heads/main')) => filesAt(at),
    /** Commits to the main branch. A null text deletes its file. */
    push(changes) {
      return refs.set('heads/main', commit(changes)).get('heads/main');
    },
    openPull(changes, { fork = false } = {}) {
      return addPull(commit(changes), { fork });
    },
    merge(url) {
      const pull = hub.pulls.find(({ html_url }) => html_url === url);
      const [before, after] = [filesAt(commits.get(pull.sha).parent), filesAt(pull.sha)];
      const changed = Object.keys({ ...before, ...after }).filter((path) => before[path] !== after[path]);
      pull.state = 'closed';
      return hub.push(Object.fromEntries(changed.map((path) => [path, after[path] ?? null])));
    },
    checkOf: (commit) => hub.checks.find(({ head_sha }) => head_sha === commit),
  };

  function addPull(sha, more) {
    const pull = {
      ...more,
      sha,
      state: 'open',
      html_url: `https://github.example/acme/policy/pull/${hub.pulls.length + 1}`,
    };
    hub.pulls.push(pull);
    return pull;
  }

  const routes = {
    'GET /orgs/{org}/installation': ({ org }) => (org === 'acme' ? [200, { id: 7 }] : NOT_FOUND),
    [`GET ${REPO}/installation`]: () => [200, { id: 7 }],
    'POST /app/installations/{installation_id}/access_tokens': () => {
      const [token, expiry] = [`ghs_${randomUUID()}`, new Date(Date.now() + hub.tokenSeconds * 1000)];
      tokens.set(token, expiry);
      return [201, { token, expires_at: expiry.toISOString() }];
    },
    'POST /orgs/{org}/repos': (body) => {
      if (refs.size > 0) {
        const errors = [{ code: 'custom', message: 'name already exists on this account' }];
        return [422, { message: 'Repository creation failed.', errors }];
      }
      hub.created = body;
      if (body.auto_init) hub.push({ 'README.md': '# policy' });
      return [201, {}];
    },
    [`GET ${REPO}`]: () => [200, { default_branch: 'main' }],
    [`GET ${REPO}/git/ref/{ref}`]: ({ ref }) => (refs.has(ref) ? [200, pointer(ref)] : NOT_FOUND),
    [`POST ${REPO}/git/refs`]: ({ ref, sha }) => refs.set(ref.slice(5), sha) && [201, pointer(ref.slice(5))],
    [`PATCH ${REPO}/git/refs/{ref}`]: ({ ref, sha }) =>
      commits.get(sha).parent === refs.get(ref)
        ? refs.set(ref, sha) && [200, pointer(ref)]
        : [422, { message: 'Update is not a fast forward' }],
    [`GET ${REPO}/git/commits/{commit_sha}`]: ({ commit_sha }) => [
      200,
      { tree: { sha: commits.get(commit_sha).tree } },
    ],
    [`POST ${REPO}/git/commits`]: ({ tree, parents: [parent] }) => [201, { sha: store(commits, { tree, parent }) }],
    [`GET ${REPO}/git/trees/{tree_sha}`]: ({ tree_sha, recursive }) => {
      const listed = Object.entries(trees.get(tree_sha)).filter(([path]) => recursive || !path.includes('/'));
      return [
        200,
        { tree: listed.map(([path, text]) => ({ path, type: 'blob', sha: blob(text), size: text.length })) },
      ];
    },
    [`POST ${REPO}/git/trees`]: ({ base_tree, tree }) => {
      const changes = Object.fromEntries(tree.map(({ path, content }) => [path, content ?? null]));
      return [201, { sha: store(trees, kept({ ...trees.get(base_tree), ...changes })) }];
    },
    [`GET ${REPO}/git/blobs/{file_sha}`]: ({ file_sha }) => {
      const content = Buffer.from(blobs.get(file_sha)).toString('base64').replace(/.{60}/g, '$&\n');
      return [200, { content, encoding: 'base64' }];
    },
    [`POST ${REPO}/pulls`]: ({ head, title, body }) => [
      201,
      { html_url: addPull(refs.get(`heads/${head}`), { title, body }).html_url },
    ],
    [`PATCH ${REPO}/pulls/{pull_number}`]: ({ pull_number, state }) => {
      hub.pulls[pull_number - 1].state = state;
      return [200, {}];
    },
    [`GET ${REPO}/pulls`]: ({ page = 1, per_page = 30 }) => {
      const open = hub.pulls.filter(({ state }) => state === 'open').reverse();
      const side = (sha, id) => ({ sha, repo: { id } });
      const listed = open.slice((page - 1) * per_page, page * per_page);
      return [200, listed.map(({ sha, fork }) => ({ head: side(sha, fork ? 2 : 1), base: side(sha, 1) }))];
    },
    [`POST ${REPO}/check-runs`]: (check) => hub.checks.push(check) && [201, {}],
  };

  async function isWelcome(route, token) {
    if (!route.includes('installation')) return tokens.get(token) > new Date();
    const { payload } = await jwtVerify(token, keys.publicKey, { issuer: APP.appId }).catch(() => ({}));
    return payload?.iat <= Date.now() / 1000 && payload.exp <= Date.now() / 1000 + 600;
  }

  async function answer(method, { path, headers, body: text }) {
    const { pathname, searchParams } = new URL(path, 'http://stand-in');
    const matchOf = (route) => `${method} ${pathname}`.match(`^${route.replace(/{(\w+)}/g, '(?<$1>[^/]+)')}$`);
    const route = Object.keys(routes).find(matchOf);
    const place = Object.fromEntries(Object.entries(matchOf(route).groups).map(([k, v]) => [k, decodeURIComponent(v)]));
    const [query, body] = [Object.fromEntries(searchParams), text ? JSON.parse(text) : undefined];
    const operation = SPEC.paths[route.split(' ')[1]][method.toLowerCase()];
    checkRequest(operation, place, query, body);
    hub.calls.push(route);
    const [status, given, more] =
      (await hub.intercept(route)) ??
      (!(await isWelcome(route, headers.authorization.replace('Bearer ', '')))
        ? [401, { message: 'Bad credentials' }]
        : place.repo && (refs.size === 0 || `${place.owner}/${place.repo}` !== APP.repository)
          ? NOT_FOUND
          : routes[route]({ ...place, ...query, ...body }));
    // The description leaves out errors that any route can give.
    const described = operation.responses[status] ?? (status >= 400 && SPEC.components.responses.forbidden);
    const { schema } = resolved(described).content['application/json'];
    const reply = filled(schema, given);
    conform(schema, reply, 'The reply');
    return [status, reply, more];
  }

  const server = await receiver(async (response, count) => {
    const request = server.requests[count - 1];
    const [status, reply, headers] = await answer(response.req.method, request).catch((error) => {
      faults.push(`${request.path}: ${error.message}`);
      return [500, {}];
    });
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(reply));
  });
  onTestFinished(() => expect(faults).toEqual([]));
  if (files) hub.push(files);
  return Object.assign(hub, { url: server.url });
}

/** Posts a push event, and gives the status of the answer. */
export async function deliver(url, after, secret = APP.webhookSecret) {
  const body = JSON.stringify({ ref: 'refs/heads/main', after });
  const signature = secret && `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
  const headers = { 'x-github-event': 'push', ...(signature && { 'x-hub-signature-256': signature }) };
  return (await fetch(url, { method: 'POST', headers, body })).status;
}

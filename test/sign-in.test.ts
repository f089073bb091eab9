import { once } from 'node:events';
import { createServer } from 'node:http';
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { inTime } from './kit/in-time.ts';
import { Admin, BUILD, NODES, OWNER_KEY, refusal } from './kit/index.ts';
import { createInstallation } from './kit/processes.ts';

const APP = 'https://app.example.com';
const VIEWER = '{ viewer { role } }';

const [trusted, untrusted] = await Promise.all([generateKeyPair('ES256'), generateKeyPair('ES256')]);
const keys = [await exportJWK(trusted.publicKey)];
let down = false;
const provider = createServer((request, response) => {
  if (down) return response.writeHead(503).end();
  response.end(JSON.stringify(request.url === '/keys' ? { keys } : { issuer, jwks_uri: `${issuer}/keys` }));
});
await once(provider.listen(0, '127.0.0.1'), 'listening');
const issuer = `http://127.0.0.1:${provider.address().port}`;

const installation = await createInstallation(BUILD);
let url: string;
beforeAll(async () => {
  ({ url } = await installation.start({
    CHECKREIN_OIDC_ISSUER: issuer,
    CHECKREIN_OIDC_AUDIENCE: 'checkrein',
    CHECKREIN_OIDC_ROLE_CLAIM: 'realm.groups',
    CHECKREIN_OIDC_ROLES: 'staff=VIEWER,oncall=OPERATOR',
    CHECKREIN_CORS_ORIGINS: APP,
  }));
});
afterAll(async () => {
  provider.close();
  await installation.remove();
});

const inSeconds = (seconds) => Math.floor(Date.now() / 1000) + seconds;
const claims = (more = {}) => ({
  iss: issuer,
  aud: 'checkrein',
  sub: 'user-1',
  email: 'oncall@example.com',
  exp: inSeconds(600),
  realm: { groups: ['staff', 'oncall'] },
  ...more,
});
const signIn = async (more = {}, { privateKey } = trusted) =>
  new Admin(url, await new SignJWT(claims(more)).setProtectedHeader({ alg: 'ES256' }).sign(privateKey));

// First, since the issuer's keys are kept once they have been fetched.
test('while the issuer is down, keys work and tokens wait', async () => {
  const person = await signIn();
  down = true;
  const refused = await refusal(person.run(VIEWER)).finally(() => {
    down = false;
  });
  expect(refused.code).toBe('UNAVAILABLE');
  expect(await new Admin(url, OWNER_KEY).run(VIEWER)).toEqual({ role: 'ADMIN' });
  expect(await person.run(VIEWER)).toEqual({ role: 'OPERATOR' });
});

test('the claim gives the role, and the log names the person', async () => {
  const reader = await signIn({ realm: { groups: 'staff' } });
  expect((await refusal(reader.pauseAll())).code).toBe('FORBIDDEN');
  await (await signIn()).pauseAll('Incident');
  expect(await reader.run('{ events(actorId: "user-1") { nodes { type actor { kind id name } } } }')).toEqual({
    nodes: [{ type: 'INTERVENTION', actor: { kind: 'USER', id: 'user-1', name: 'oncall@example.com' } }],
  });
});

test.for([
  ['another audience', { aud: 'other' }, 'UNAUTHENTICATED', /"aud"/],
  ['another issuer', { iss: `${issuer}/other` }, 'UNAUTHENTICATED', /"iss"/],
  ['a past expiry', { exp: inSeconds(-5) }, 'UNAUTHENTICATED', /"exp"/],
  ['no expiry', { exp: undefined }, 'UNAUTHENTICATED', /"exp"/],
  ['no subject', { sub: undefined }, 'UNAUTHENTICATED', /"sub"/],
  ['an unmapped role', { realm: { groups: ['admin', 'ADMIN'] } }, 'FORBIDDEN', /realm\.groups/],
  ['no role claim', { realm: undefined }, 'FORBIDDEN', /realm\.groups/],
])('a token with %s is refused', async ([, more, code, cause]) => {
  expect(await refusal((await signIn(more)).run(VIEWER))).toMatchObject({
    code,
    message: expect.stringMatching(cause),
  });
});

test("a token needs the issuer's signature, and a server that is set up for it", async () => {
  const unsigned = new Admin(url, new UnsecuredJWT(claims()).encode());
  for (const person of [await signIn({}, untrusted), unsigned, (await signIn()).on(NODES[0])]) {
    expect((await refusal(person.run(VIEWER))).code).toBe('UNAUTHENTICATED');
  }
});

test('a socket closes when its token expires', async () => {
  const stream = await inTime(async (seconds) => {
    // One more, because `exp` is rounded down.
    const stream = (await signIn({ exp: inSeconds(seconds + 1) })).subscribe('subscription { pauseAll { id } }');
    await stream.next();
    return stream;
  });
  expect(await stream.closed).toBe(4403);
});

test('CORS is open to the listed origins only, and closed by default', async () => {
  const allowed = async (server, origin) => {
    const headers = { ...new Admin(server, OWNER_KEY).headers, origin, 'access-control-request-method': 'POST' };
    const post = { method: 'POST', body: JSON.stringify({ query: VIEWER }) };
    const answers = [];
    for (const request of [{ method: 'OPTIONS' }, post, post, { ...post, body: '{' }]) {
      const response = await fetch(`${server}/graphql`, { ...request, headers });
      answers.push(response.headers.get('access-control-allow-origin'));
    }
    return new Set(answers);
  };
  expect(await allowed(url, APP)).toEqual(new Set([APP]));
  expect(await allowed(url, `${APP}.example.org`)).toEqual(new Set([null]));
  expect(await allowed(NODES[0], APP)).toEqual(new Set([null]));
});

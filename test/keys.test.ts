import { expect } from 'vitest';
import { inTime } from './kit/in-time.ts';
import { Client, NODES, refusal, test } from './kit/index.ts';

const VIEWER = '{ viewer { role scopes } }';
const fromNow = (ms) => new Date(Date.now() + ms).toISOString();
const revoke = (admin, { keyId }) =>
  admin.run('mutation($keyId: ID!) { revokeApiKey(id: $keyId) { revokedAt } }', { keyId });
const expiryOf = async (admin, { keyId }) =>
  (await admin.run('query($keyId: ID!) { node(id: $keyId) { ... on ApiKey { expiresAt } } }', { keyId })).expiresAt;

test('a custom key holds exactly its scopes, also in nested fields', async ({ admin, agent }) => {
  const key = await admin.createKey('CUSTOM', { scopes: ['decisions:read', 'decisions:read'] });
  expect(await key.run(VIEWER)).toEqual({ role: 'CUSTOM', scopes: ['decisions:read'] });
  await agent.check('search');
  expect(await refusal(key.run('{ decisions { nodes { agent { handle } } } }'))).toMatchObject({
    code: 'FORBIDDEN',
    message: expect.stringContaining('agents:read'),
  });
});

test('switching a tool off takes less than switching it on', async ({ admin, agent }) => {
  for (const key of [
    await admin.createKey('OPERATOR'),
    await admin.createKey('CUSTOM', { scopes: ['tools:disable'] }),
  ]) {
    await key.run('mutation { setToolEnabled(tool: "search", enabled: false) { id } }');
    expect((await refusal(key.setToolEnabled('search', true))).code).toBe('FORBIDDEN');
  }
  expect(await agent.tries('search')).toBe('DENY TOOL_DISABLED');
  for (const key of [await admin.createKey('VIEWER'), agent]) {
    const off = key.run('mutation { setToolEnabled(tool: "refund", enabled: false) { id } }');
    expect((await refusal(off)).code).toBe('FORBIDDEN');
  }
});

test('a key that makes no sense is refused by field', async ({ admin, agent }) => {
  for (const [role, more, field] of [
    ['CUSTOM', {}, 'scopes'],
    ['CUSTOM', { scopes: [] }, 'scopes'],
    ['CUSTOM', { scopes: ['everything'] }, 'scopes.0'],
    ['CUSTOM', { scopes: ['agent:act'] }, 'scopes.0'],
    ['VIEWER', { scopes: ['keys:update'] }, 'scopes'],
    ['AGENT', {}, 'agentId'],
    ['ADMIN', { agentId: agent.id }, 'agentId'],
    ['VIEWER', { expiresAt: fromNow(-1000) }, 'expiresAt'],
    ['VIEWER', { name: ' ' }, 'name'],
  ]) {
    expect(await refusal(admin.createKey(role, more))).toMatchObject({ code: 'BAD_USER_INPUT', field });
  }
});

test('no key issues one with more scopes than its own', async ({ admin, agent }) => {
  const issuer = await admin.createKey('CUSTOM', { scopes: ['keys:update', 'events:read'] });
  await issuer.createKey('CUSTOM', { scopes: ['events:read'] });
  for (const [key, role, more] of [
    [issuer, 'ADMIN'],
    [issuer, 'OPERATOR'],
    [issuer, 'VIEWER'],
    [issuer, 'AGENT', { agentId: agent.id }],
    [issuer, 'CUSTOM', { scopes: ['events:read', 'agents:stop'] }],
    [admin, 'CUSTOM', { scopes: ['organizations:create'] }],
  ]) {
    expect((await refusal(key.createKey(role, more))).code).toBe('FORBIDDEN');
  }
});

test('no key issues one that outlives it', async ({ admin }) => {
  const expiresAt = fromNow(3_600_000);
  const issuer = await admin.createKey('ADMIN', { expiresAt });
  expect(await expiryOf(admin, await issuer.createKey('ADMIN'))).toBe(expiresAt);
  const later = issuer.createKey('VIEWER', { expiresAt: fromNow(7_200_000) });
  expect(await refusal(later)).toMatchObject({ code: 'FORBIDDEN', field: 'expiresAt' });
});

test.for(['expired', 'revoked'])(
  'a key that has %s loses its socket, its reads and its calls',
  async (how, { admin, agent }) => {
    const { key, second, control } = await inTime(async (seconds) => {
      const key = await admin.createKey('AGENT', {
        agentId: agent.id,
        expiresAt: how === 'expired' ? fromNow(seconds * 1000) : null,
      });
      const second = Object.assign(agent.on(NODES[1]), { key: key.key });
      const control = second.subscribe('subscription { agentControl { mayRun } }');
      await control.next();
      expect(await second.tries('search')).toBe('ALLOW');
      return { key, second, control };
    });

    if (how === 'revoked') expect(await revoke(admin, key)).toEqual(await revoke(admin, key));
    else await control.closed;
    const refused = { code: 'UNAUTHENTICATED', message: expect.stringContaining(how) };
    expect(await refusal(second.check('search'))).toMatchObject(refused);
    expect(await refusal(second.run(VIEWER))).toMatchObject(refused);
    expect(await control.closed).toBe(4403);
    expect(await agent.tries('search')).toBe('ALLOW');
  },
);

test('an unknown key is refused, and no secret is in the log', async ({ admin }) => {
  const { key } = await admin.createKey('VIEWER');
  expect((await refusal(new Client(admin.url, key.slice(0, -1)).run(VIEWER))).code).toBe('UNAUTHENTICATED');
  const log = JSON.stringify(await admin.run('{ events(types: [API_KEY_CREATED]) { nodes { before after } } }'));
  expect(log).toContain('VIEWER');
  expect(log).not.toContain(key);
});

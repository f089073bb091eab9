import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { copyLabel, moveToNewest, resetLabel } from '../src/features/flow-sessions/relabel.ts';
import { applyRemedy } from '../src/features/flow-sessions/remedy.ts';
import { bind, sanitizer, tool } from './kit/flow.ts';
import { govern, governed, POST, READ } from './kit/flow-live.ts';
import { BUILD, createOrganization, summary } from './kit/index.ts';
import { createInstallation } from './kit/processes.ts';

// To call these directly, the built gate runs in this process, on a database that a server has set up.
const built = (path) => import(join(BUILD, `${path}.js`));

const scrub = (binding) =>
  sanitizer(
    'scrub',
    "on = ['tool_input', 'tool_output']",
    "permits = { audience = { from = ['internal'], to = ['public'] } }",
  ) + bind('sanitizers.scrub', binding);
const CONFINED = "[policy.deployment]\nconfined_results = ['search', 'refund']\n";
const DISTRUSTED = tool('refund', "delta = { trust = 'suspicious' }", "effects = ['paid']");
const STRICT_POST = tool('save_note', "requires = { trust = 'trusted', audience = { contains = ['public'] } }");
const OPEN_READ = tool('send_mail', "delta = { audience = ['internal'] }");

const scenes = {};

const installation = await createInstallation(BUILD);
const server = await installation.start();
async function scene(name, ...parts) {
  const admin = await createOrganization(server.url);
  const agent = await governed(admin, ...parts);
  scenes[name] = { admin, agent, sessions: [await agent.startSession(), await agent.startSession()] };
}
await scene('builtin', READ, STRICT_POST, DISTRUSTED, OPEN_READ, CONFINED, scrub("builtin = 'redact-email'"));
await scene('broken', READ, POST, DISTRUSTED, OPEN_READ, CONFINED, scrub("builtin = 'llm'"));
await scene('moving', READ, POST, DISTRUSTED);
const trusting = tool('send_mail', "requires = { trust = 'high' }");
await govern(scenes.moving.admin, "trust_chain = ['low', 'high']\n", READ, POST, trusting);
await server.stop();

const { dataDir, databaseUrl } = installation;
const database = await (await built('db/database')).openDatabase(
  { dataDir, databaseUrl, poolSize: 2 },
  { logger: console },
);
const ledger = new (await built('db/ledger')).Ledger(database);
const reach = { db: database.db };
const gate = new (await built('gate/gate')).Gate(
  ledger,
  console,
  (await built('common/metrics')).createMetrics(),
  reach,
);
const keys = new (await built('features/keys/authenticator')).Authenticator(database.db);
for (const one of Object.values(scenes)) one.caller = await keys.authenticate(`Bearer ${one.agent.key}`);

afterAll(async () => {
  await gate.close();
  await database.close();
  await installation.remove();
});

function session(name, index) {
  const { caller, sessions, agent } = scenes[name];
  const sessionId = sessions[index] ?? agent.sessionId;
  const check = (name, more = {}, options?) => gate.check(caller, { sessionId, tool: name, ...more }, options);
  return {
    id: sessionId,
    check,
    tries: async (name) => summary(await check(name)),
    serve: (name, more?) => check(name, more, { served: true }),
    deliver: ({ remedy }, result) => applyRemedy(reach, caller.organizationId, remedy, result),
    change: (relabel, ...rest) =>
      ledger.write(caller.organizationId, (tx) => relabel(tx, caller.actor, sessionId, ...rest)),
  };
}

test('a served result is sanitized or withheld, which spares the label', async () => {
  const { serve, deliver, tries, check } = session('builtin', 0);
  const read = await serve('search', { requestId: 'r' });
  expect(await deliver(read, { text: 'Ask a@corp.example' })).toEqual({
    withheld: false,
    result: { text: 'Ask [redacted-email]' },
  });
  expect(await deliver(await serve('refund'), 'Paid')).toEqual({ withheld: true, reason: expect.any(String) });
  expect(await tries('save_note')).toBe('ALLOW');
  await expect(check('search', { requestId: 'r' })).rejects.toMatchObject({ code: 'CONFLICT' });
});

test('served arguments are replaced by sanitized ones, and the label stays', async () => {
  const { serve, tries } = session('builtin', 1);
  expect((await serve('send_mail')).remedy).toBeUndefined();
  const post = await serve('save_note', { arguments: { text: 'By a@corp.example' } });
  expect(post).toMatchObject({ outcome: 'ALLOW', flow: { inputSanitizer: 'scrub' } });
  expect(post.remedy.input.arguments).toEqual({ text: 'By [redacted-email]' });
  expect(await tries('save_note')).toBe('DENY FLOW');
});

test('a sanitizer that fails withholds the result, or refuses the call', async () => {
  const { serve, deliver } = session('broken', 0);
  const delivery = await deliver(await serve('search'), 'Ask a@corp.example');
  expect(delivery).toEqual({ withheld: true, reason: expect.not.stringContaining('corp') });
  await serve('send_mail');
  expect(summary(await serve('save_note'))).toBe('DENY FLOW');
});

test('moving and copying never widen a label, and a reset does', async () => {
  const [moved, heir] = [session('moving', 0), session('moving', 1)];
  await moved.check('search');
  await moved.check('refund');
  await moved.change(moveToNewest);
  expect(await moved.check('send_mail')).toMatchObject({ outcome: 'DENY', flowVersion: 3 });
  expect(await moved.tries('save_note')).toBe('DENY FLOW');

  await moved.change(copyLabel, heir.id);
  expect([await moved.tries('save_note'), await heir.tries('save_note')]).toEqual(['DENY FLOW', 'ALLOW']);
  await heir.change(copyLabel, moved.id);
  expect((await heir.check('save_note')).reasons[0].message).toContain(moved.id);

  await moved.change(resetLabel);
  expect([await moved.tries('save_note'), await moved.tries('send_mail')]).toEqual(['ALLOW', 'ALLOW']);
});

import { expect } from 'vitest';
import { answer, ask, grant, hold, passing } from './kit/approvals.ts';
import { NODES, refusal, summary, test } from './kit/index.ts';

const listed = async (admin, active) =>
  (await admin.run(`{ grants(active: ${active}) { nodes { id active } } }`)).nodes;

test("a grant stands in for a cell's ASK, for one agent and one tool, for an hour", async ({ admin, agent }) => {
  const { id, createdAt, expiresAt } = await grant(admin, agent);
  expect(Date.parse(expiresAt) - Date.parse(createdAt)).toBe(3_600_000);
  for (const url of NODES) {
    expect(await ask(agent.on(url))).toMatchObject({ outcome: 'ALLOW', grant: { id }, approval: null });
  }
  expect(await agent.tries('save_note')).toBe('ASK PERMISSION');
  expect(await (await admin.createAgent('other')).tries('refund')).toBe('ASK PERMISSION');
  await admin.setCell(agent, 'apply_scenario', 'DENY');
  expect(await agent.tries('refund')).toBe('DENY PERMISSION');
});

test("it never stands in for a ceiling's ASK", async ({ admin, agent }) => {
  await admin.setCeilings(['apply_scenario', 'ASK', 'call.arguments.amount > 100']);
  await grant(admin, agent);
  expect(await agent.tries('refund', { amount: 5 })).toBe('ALLOW');
  const held = await ask(agent, { amount: 500 });
  expect([summary(held), held.grant]).toEqual(['ASK CEILING', null]);
  await answer(admin, 'approve', held.approval.id);
  expect(await agent.tries('refund', { amount: 500 })).toBe('ALLOW');
});

test('it does not let through a call that a person rejected', async ({ admin, agent }) => {
  await answer(admin, 'reject', await hold(agent, { amount: 500 }));
  await grant(admin, agent);
  expect(await agent.tries('refund', { amount: 500 })).toBe('DENY APPROVAL_REJECTED');
  expect(await agent.tries('refund', { amount: 5 })).toBe('ALLOW');
});

test('a revocation holds at once on the other node', async ({ admin, agent }) => {
  const { id } = await grant(admin, agent);
  expect(await agent.on(NODES[1]).tries('refund')).toBe('ALLOW');
  const revoke = () => admin.run(`mutation { revokeGrant(id: "${id}") { active revokedAt } }`);
  const revoked = await revoke();
  expect(await agent.on(NODES[1]).tries('refund')).toBe('ASK PERMISSION');
  expect(await revoke()).toEqual({ active: false, revokedAt: revoked.revokedAt });
});

test('it expires', async ({ admin, agent }) => {
  const { id, expiresAt } = await grant(admin, agent, { seconds: 1 });
  await passing(expiresAt);
  expect(await agent.tries('refund')).toBe('ASK PERMISSION');
  expect([await listed(admin, true), await listed(admin, false)]).toEqual([[], [{ id, active: false }]]);
});

test('a kill revokes it for good', async ({ admin, agent }) => {
  await grant(admin, agent);
  await admin.intervene('kill', agent);
  expect((await refusal(grant(admin, agent))).code).toBe('CONFLICT');
  await admin.intervene('restart', agent);
  expect(await agent.tries('refund', {}, { sessionId: await agent.startSession() })).toBe('ASK PERMISSION');
});

test('a bad duration or an unknown tool is refused', async ({ admin, agent }) => {
  for (const seconds of [0, 30 * 86_400 + 1]) {
    expect(await refusal(grant(admin, agent, { seconds }))).toMatchObject({ code: 'BAD_USER_INPUT', field: 'seconds' });
  }
  expect((await refusal(grant(admin, agent, { tool: 'nothing' }))).code).toBe('NOT_FOUND');
});

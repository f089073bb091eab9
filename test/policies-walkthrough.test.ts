import { expect } from 'vitest';
import { NODES, test } from './kit/index.ts';

test('a new agent only reads until it acknowledges, an edit limits it again, and one query gives its prompt', async ({
  admin,
}) => {
  const [security] = await admin.run('mutation { applyPolicyTemplates { id } }');
  const agent = (await admin.createAgent('worker', 'ACT')).on(NODES[1]);
  const onboarding = agent.subscribe('subscription { onboarding { status pending { id } } }');
  const acknowledge = ({ pending }) =>
    agent.run('mutation($ids: [ID!]!) { acknowledgePolicies(versionIds: $ids) { status } }', {
      ids: pending.map(({ id }) => id),
    });

  expect([await agent.tries('search'), await agent.tries('save_note')]).toEqual(['ALLOW', 'DENY NOT_ONBOARDED']);
  await acknowledge(await onboarding.next());
  expect(await onboarding.next()).toEqual({ status: 'COMPLETED', pending: [] });
  expect(await agent.tries('save_note')).toBe('ALLOW');

  const edit = { id: security.id, input: { content: 'Lock the door.' } };
  const preview =
    'query($id: ID, $input: UpdatePolicyInput!) { agentsLimitedBy(policyId: $id, input: $input) { nodes { handle } } }';
  expect(await admin.run(preview, edit)).toEqual({ nodes: [{ handle: 'worker' }] });
  await admin.run(
    'mutation($id: ID!, $input: UpdatePolicyInput!) { updatePolicy(id: $id, input: $input) { id } }',
    edit,
  );
  expect(await agent.tries('save_note')).toBe('DENY NOT_ONBOARDED');
  const stale = await onboarding.next();
  expect(stale.status).toBe('NEEDS_RENEWAL');
  expect(await admin.run('{ overview { onboarding { total needsRenewal } policies { mandatory } } }')).toEqual({
    onboarding: { total: 1, needsRenewal: 1 },
    policies: { mandatory: 5 },
  });
  expect(await admin.run('{ complianceReport { nodes { compliant outstanding { version { name } } } } }')).toEqual({
    nodes: [
      { compliant: false, outstanding: [{ version: { name: 'Security' } }, { version: { name: 'Brand voice' } }] },
    ],
  });
  await acknowledge(stale);
  expect(await agent.tries('save_note')).toBe('ALLOW');

  const input = {
    agentId: agent.id,
    sessionId: agent.sessionId,
    category: 'PREFERENCE',
    content: 'Café orders go out on Fridays.',
  };
  await agent.run('mutation($input: AddMemoryInput!) { addMemory(input: $input) { id } }', { input });
  const query =
    '{ viewer { agent { context(query: "orders") { text } memories(filter: { search: "CAFE" }) { nodes { source confidence } } } } }';
  const { context, memories } = (await agent.run(query)).agent;
  expect(context.text).toMatch(
    /Security \(mandatory, version 2\)\n\nLock the door\.[\s\S]*your own note\] "Café orders/,
  );
  expect(memories.nodes).toEqual([{ source: 'AGENT', confidence: 0.8 }]);
});

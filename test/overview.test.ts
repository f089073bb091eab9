import { expect } from 'vitest';
import { NODES, parallel, test } from './kit/index.ts';
import { acknowledge, addPolicy, archivePolicy, initiate, retire } from './kit/policies.ts';

test('one query gives the state of the organization', async ({ admin, agent }) => {
  const [paused, killed, retired] = await parallel(3, (i) => admin.createAgent(`agent-${i}`));
  await acknowledge(agent, await addPolicy(admin, { category: 'SECURITY' }));
  await addPolicy(admin, { category: 'BRAND_VOICE', enforcement: 'RECOMMENDED' });
  await archivePolicy(admin, await addPolicy(admin));
  await initiate(admin, paused);
  await agent.check('refund');
  await retire(admin, retired);
  await admin.intervene('pause', paused);
  const interventions = [await admin.intervene('kill', killed), (await admin.pauseAll()).intervention];

  expect(
    await admin.on(NODES[1]).run(`{ overview {
      policies { total mandatory recommended informational security brandVoice custom }
      onboarding { total notStarted inProgress completed needsRenewal }
      agents { total active paused killed retired }
      pendingApprovals { totalCount } recentInterventions(first: 2) { nodes { id } } pauseAll { paused } } }`),
  ).toEqual({
    policies: { total: 2, mandatory: 1, recommended: 1, informational: 0, security: 1, brandVoice: 1, custom: 0 },
    onboarding: { total: 3, notStarted: 1, inProgress: 1, completed: 1, needsRenewal: 0 },
    agents: { total: 4, active: 1, paused: 1, killed: 1, retired: 1 },
    pendingApprovals: { totalCount: 1 },
    recentInterventions: { nodes: interventions.toReversed().map(({ id }) => ({ id })) },
    pauseAll: { paused: true },
  });
});

test('each part needs its own scope', async ({ admin }) => {
  const key = await admin.createKey('CUSTOM', { scopes: ['policies:read'] });
  for (const part of ['agents { total }', 'pendingApprovals { totalCount }', 'recentInterventions { nodes { id } }']) {
    expect((await key.send(`{ overview { ${part} } }`)).errors).toMatchObject([{ extensions: { code: 'FORBIDDEN' } }]);
  }
});

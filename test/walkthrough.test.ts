import { expect } from 'vitest';
import { createOrganization, install, POSTGRES, test } from './kit/index.ts';

test('an agent is decided, stopped at once, and all of it outlives kill -9', async () => {
  const installation = await install();
  const first = await installation.start();
  const second = POSTGRES ? await installation.start() : first;
  const admin = await createOrganization(first.url);
  const agent = (await admin.createAgent()).on(second.url);
  await admin.setCell(agent, 'record_data', 'DENY');

  const control = agent.subscribe('subscription { agentControl { mayRun reason } }');
  expect(await control.next()).toEqual({ mayRun: true, reason: null });
  expect(await agent.tries('search', { query: 'tides' })).toBe('ALLOW');
  expect(await agent.tries('save_note')).toBe('DENY PERMISSION');

  await admin.pauseAll('Incident');
  expect(await control.next()).toEqual({ mayRun: false, reason: 'Incident' });
  expect(await agent.tries('search')).toBe('PAUSED ALL_PAUSED');

  await Promise.all([first.stop('SIGKILL'), second.stop('SIGKILL')]);
  const { url } = await installation.start();
  const { data } = await admin.on(url).send('{ decisions { nodes { outcome arguments } } verifyAuditLog { intact } }');
  expect(data).toEqual({
    decisions: {
      nodes: [
        { outcome: 'PAUSED', arguments: {} },
        { outcome: 'DENY', arguments: {} },
        { outcome: 'ALLOW', arguments: { query: 'tides' } },
      ],
    },
    verifyAuditLog: { intact: true },
  });
  expect(await agent.on(url).tries('search')).toBe('PAUSED ALL_PAUSED');
});

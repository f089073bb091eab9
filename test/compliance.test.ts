import { expect } from 'vitest';
import { test } from './kit/index.ts';
import {
  acknowledge,
  addPolicy,
  archivePolicy,
  forceComplete,
  initiate,
  retire,
  updatePolicy,
} from './kit/policies.ts';

const REPORT = `query($asOf: DateTime) { complianceReport(asOf: $asOf) { totalCount nodes {
  agent { handle } compliant outstanding { version { name } }
  policies { version { name number } outstanding acknowledgement { version { number } createdAt forced reason } } } } }`;

const lastChange = async (admin) =>
  (await admin.run('{ events(first: 1) { nodes { createdAt } } }')).nodes[0].createdAt;

test('the report says who acknowledged which version and when, and what is outstanding', async ({ admin, agent }) => {
  const forced = await admin.createAgent('forced');
  const policy = await addPolicy(admin);
  await addPolicy(admin, { name: 'Advice', enforcement: 'RECOMMENDED' });
  await addPolicy(admin, { name: 'Background', enforcement: 'INFORMATIONAL' });
  await acknowledge(agent, policy);
  const createdAt = await lastChange(admin);
  await updatePolicy(admin, policy, { content: 'Be kind.' });
  await forceComplete(admin, forced, 'Offline');

  const [stale, excused] = (await admin.run(REPORT)).nodes;
  expect(stale).toMatchObject({
    compliant: false,
    outstanding: [{ version: { name: 'Rules' } }, { version: { name: 'Advice' } }],
  });
  expect(stale.policies[0]).toEqual({
    version: { name: 'Rules', number: 2 },
    outstanding: true,
    acknowledgement: { version: { number: 1 }, createdAt, forced: false, reason: null },
  });
  expect(excused).toMatchObject({ compliant: true, outstanding: [{ version: { name: 'Advice' } }] });
  expect(excused.policies.map(({ acknowledgement }) => acknowledgement)).toMatchObject([
    { version: { number: 2 }, forced: true, reason: 'Offline' },
    null,
    null,
  ]);
});

test('as of a past date, it is the report that was given then', async ({ admin, agent }) => {
  const policy = await addPolicy(admin);
  const past = [];
  for (const step of [
    () => acknowledge(agent, policy),
    () => initiate(admin, agent, 'reinitiate'),
    () => admin.createAgent('later'),
    () => forceComplete(admin, agent),
    () => updatePolicy(admin, policy, { content: 'Be kind.' }),
    () => addPolicy(admin, { name: 'First', priority: 0, appliesTo: ['later'] }),
    () => archivePolicy(admin, policy),
    () => retire(admin, agent),
  ]) {
    await step();
    past.push([await lastChange(admin), await admin.run(REPORT)]);
  }
  expect(new Set(past.map(([, report]) => JSON.stringify(report))).size).toBe(past.length);
  for (const [asOf, report] of past) expect(await admin.run(REPORT, { asOf })).toEqual(report);
  expect(await admin.run(REPORT, { asOf: '2000-01-01T00:00:00Z' })).toEqual({ totalCount: 0, nodes: [] });
});

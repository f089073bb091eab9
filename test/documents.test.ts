import { hash, randomBytes } from 'node:crypto';
import { expect } from 'vitest';
import { authorize, upload } from './kit/documents.ts';
import { createOrganization, NODES, refusal, test } from './kit/index.ts';

test('a document is uploaded for nobody, authorized, replaced and deleted, all on the record', async ({
  admin,
  agent,
}) => {
  const first = await upload(admin, 'terms.txt', 'old');
  expect(first).toMatchObject({ size: 3, sha256: hash('sha256', 'old'), agentIds: [] });
  await authorize(admin, first.id, [agent]);
  const second = await upload(admin, 'terms.txt', 'newer');
  expect(second).toMatchObject({ id: first.id, size: 5, sha256: hash('sha256', 'newer'), agentIds: [agent.id] });
  await admin.run(`mutation { deleteDocument(id: "${first.id}") }`);
  expect(await admin.run('{ documents { nodes { id } } }')).toEqual({ nodes: [] });

  const { nodes } = await admin.run('{ events(first: 4) { nodes { type before after } } }');
  expect(nodes.map(({ type }) => type.slice(9))).toEqual(['DELETED', 'UPDATED', 'UPDATED', 'ADDED']);
  const { id: _, ...logged } = second;
  expect(nodes[1].after).toEqual(logged);
  expect(nodes[1].before.sha256).toBe(first.sha256);
});

test('2.5 MB fit, and a byte more does not', async ({ admin }) => {
  const bytes = randomBytes(2_500_001);
  expect((await upload(admin, 'big', bytes.subarray(1))).sha256).toBe(hash('sha256', bytes.subarray(1)));
  expect(await refusal(upload(admin, 'bigger', bytes))).toMatchObject({ code: 'TOO_LARGE' });
});

test('bad uploads name their fault, and base64 may be wrapped', async ({ admin }) => {
  for (const [field, value] of [
    ['name', 'a\r\nBcc: x@example.org'],
    ['name', '../terms.txt'],
    ['mediaType', 'text/plain\r\nX: y'],
    ['mediaType', 'multipart/mixed'],
    ['base64', 'not base64!'],
    ['base64', ''],
  ]) {
    const refused = await refusal(upload(admin, 'a', 'a', undefined, { [field]: value }));
    expect(refused).toMatchObject({ code: 'BAD_USER_INPUT', field });
  }
  expect((await upload(admin, 'a', '', undefined, { base64: 'aGVs\r\nbG8=\r\n' })).size).toBe(5);
});

test("another organization's agent cannot be authorized", async ({ admin }) => {
  const stranger = await (await createOrganization(NODES[0])).createAgent();
  expect(await refusal(upload(admin, 'a', 'a', [stranger]))).toMatchObject({ code: 'NOT_FOUND' });
});

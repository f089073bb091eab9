import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { expect, onTestFinished } from 'vitest';
import { passing } from './kit/approvals.ts';
import { checkMany, exported, folder, saved, startExport, verify } from './kit/audit.ts';
import { parallel, test } from './kit/index.ts';

/** The hash as docs/audit.md gives it. */
function hashOf(previous, { entry, hash, arguments: _, erasureEvent, ...fields }) {
  const covered = Object.entries({ ...fields, createdAt: Date.parse(fields.createdAt) })
    .filter(([, value]) => value !== null)
    .sort(([a], [b]) => (a < b ? -1 : 1));
  return createHash('sha256')
    .update(previous + JSON.stringify(Object.fromEntries(covered)))
    .digest('hex');
}

test('both logs export whole, in bounded pages, and verify offline', async ({ admin, agent }) => {
  const odd = await agent.check('search', { 10: 'a\u2028\u202e\u0000😀', 9: 1 });
  await agent.report(odd.id, { tokens: 7 });
  await admin.setCell(agent, 'apply_scenario', [1, 60]);
  await agent.check('refund');
  expect(await agent.tries('refund')).toBe('LIMITED BUDGET');
  await parallel(6, () => checkMany(agent, 100));
  await parallel(3, () => agent.check('search', { text: 'x '.repeat(450_000) }));
  const pageEnd = async (after) =>
    (await admin.run(`{ auditExportPage(log: DECISIONS, after: ${after}, through: 607) { through } }`)).through;
  expect([await pageEnd(0), await pageEnd(500)]).toEqual([500, 606]);

  const heads = await admin.run('{ verifyAuditLog { events { headHash } decisions { headHash } } }');
  for (const log of ['events', 'decisions']) {
    const { file, text, entries, stderr } = await exported(admin, log);
    expect(stderr).toContain(heads[log].headHash);
    expect(await verify(file, '--head', heads[log].headHash)).toMatchObject({ code: 0 });
    if (log === 'events') continue;
    expect(entries).toHaveLength(607);
    expect(JSON.parse(entries[0].arguments)[10]).toBe('a\u2028\u202e\u0000😀');
    expect(entries[1]).toMatchObject({ entry: 'result', decisionId: odd.id, tokens: 7 });
    expect(text).not.toMatch(/callHash|\u202e/);
    expect((await startExport(admin, log).exited).stdout === text).toBe(true);
  }
});

test('verify names the first broken place, and a noted head catches a forged log', async ({ admin, agent }) => {
  await checkMany(agent, 4);
  const { header, entries, text } = await exported(admin, 'decisions');
  const [a, b, c, d] = entries;
  const broken = [
    ['entry 2, on line 3: it does not match', [header, a, { ...b, outcome: 'DENY' }, c, d]],
    ['entry 2, on line 3: it does not match', [header, a, { ...b, approvedBy: 'me' }, c, d]],
    ['entry 2, on line 3: its arguments were altered', [header, a, { ...b, arguments: '{}' }, c, d]],
    ['entry 2, on line 3: its arguments are gone', [header, a, { ...b, arguments: null }, c, d]],
    ['entry 2, on line 3: entry 3 stands', [header, a, c, b, d]],
    ['entry 1, on line 2: entry 2 stands', [header, b, c, d]],
    ['entry 1, on line 2: it belongs to another', [{ ...header, organizationId: 'org_other' }, ...entries]],
    ['entry 4: it is missing', [header, a, b, c]],
    ['entry 4, on line 5: the line is cut short', text.slice(0, -20)],
  ];
  for (const [place, content] of broken) {
    expect(await verify(saved(content))).toMatchObject({ code: 1, stdout: expect.stringContaining(place) });
  }

  const forged = { ...d, outcome: 'DENY' };
  forged.hash = hashOf(c.hash, forged);
  for (const file of [
    saved([{ ...header, through: 3, headHash: c.hash }, a, b, c]),
    saved([{ ...header, headHash: forged.hash }, a, b, c, forged]),
  ]) {
    expect((await verify(file)).code).toBe(0);
    expect(await verify(file, '--head', d.hash)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('rewritten'),
    });
  }
  const windows = saved(`\ufeff${text.replaceAll('\n', '\r\n\r\n')}`);
  expect(JSON.parse((await verify(windows, '--head', b.hash, '--json')).stdout)).toMatchObject({
    intact: true,
    notedAt: 2,
  });
});

test('verify lets nothing into a line that its hash does not cover', async ({ admin, agent }) => {
  await agent.check('search', { text: '\\"a": "b\\' });
  const { file, text } = await exported(admin, 'decisions');
  expect((await verify(file)).code).toBe(0);
  for (const [old, forged] of [
    ['"outcome":', '"outcome":"DENY","outcome":'],
    ['"outcome":', '"callHash":"Approved by the board","outcome":'],
    ['"outcome":', '"__proto__":{"approvedBy":"me"},"outcome":'],
    [/"createdAt":"(.*?)"/, (_, time) => `"createdAt":${Date.parse(time)}`],
  ]) {
    expect.soft(await verify(saved(text.replace(old, forged))), String(forged)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('entry 1, on line 2'),
    });
  }
});

test('a period verifies, and joins the one before', async ({ admin, agent }) => {
  const tick = async () => {
    const decision = await agent.check('search', {}, {}, 'id createdAt');
    await passing(decision.createdAt);
    return decision;
  };
  const [first, second] = [await tick(), await tick()];
  await agent.report(first.id);
  await passing(new Date().toJSON());
  const third = await tick();
  const earlier = await exported(admin, 'decisions', '--until', second.createdAt);
  const period = await exported(admin, 'decisions', '--since', second.createdAt, '--until', third.createdAt);
  expect(period.entries.map(({ entry, sequence }) => `${entry} ${sequence}`)).toEqual(['decision 2', 'result 3']);
  expect(await verify(period.file, '--head', earlier.header.headHash)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('entries 1 to 1 are not in it'),
  });
  const empty = await exported(admin, 'events', '--since', '2999-01-01');
  expect([empty.entries, (await verify(empty.file)).code]).toEqual([[], 0]);
  for (const since of ['01/02/2030', '2030-02-30', '2030-01-01T09:00:00']) {
    expect((await startExport(admin, 'events', '--since', since).exited).stderr).toContain('--since must be');
  }
});

test('no CSV cell is a formula, and verify says why it refuses CSV', async ({ admin, agent }) => {
  const texts = ['=1+1', '+1', '-1', '@SUM(A1)', '\t=1'];
  for (const requestId of texts) await agent.check('search', { q: 'é,"\n' }, { requestId });
  const file = join(folder(), 'log.csv');
  await startExport(admin, 'decisions', '--output', file).exited;
  const rows = parse(readFileSync(file), { columns: true, bom: true });
  expect(rows.map(({ requestId }) => requestId)).toEqual(texts.map((text) => `'${text}`));
  expect(JSON.parse(rows[0].arguments)).toEqual({ q: 'é,"\n' });
  expect(await verify(file)).toMatchObject({ code: 1, stderr: expect.stringContaining('is CSV') });
  expect((await startExport(admin, 'events', '--output', file).exited).stderr).toContain('exists already');
});

/** Exports into a new folder from a server that calls `midway` before it gives the second and last page. */
async function exportWith(midway) {
  const plan = { organizationId: 'org_1', after: 0, previousHash: '', through: 2, headHash: 'x', fields: [] };
  const answers = [{ plan }, ...[1, 2].map((through) => ({ page: { lines: '{}\n', through } }))];
  const file = join(folder(), 'log.jsonl');
  const server = createServer(async (_, response) => {
    if (answers.length === 1) await midway({ response, run, file });
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ data: answers.shift() }));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const run = startExport({ url: `http://127.0.0.1:${server.address().port}`, key: 'any' }, 'events', '--output', file);
  return { ...(await run.exited), file, left: readdirSync(dirname(file)) };
}

test('an export that fails or is interrupted leaves no file', async () => {
  expect(await exportWith(({ response }) => response.destroy())).toMatchObject({ code: 1, left: [] });
  expect(await exportWith(({ run }) => run.child.kill('SIGINT') && run.exited)).toMatchObject({ code: null, left: [] });
});

test('an export does not replace a file that was made while it ran', async () => {
  const result = await exportWith(({ file }) => writeFileSync(file, 'evidence'));
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('exists already'), left: ['log.jsonl'] });
  expect(readFileSync(result.file, 'utf8')).toBe('evidence');
});

import { execFile, spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished } from 'vitest';
import { BUILD, test } from './kit/index.ts';
import { createPolicy } from './kit/policies.ts';
import { proxyTo } from './kit/proxy.ts';

/** Runs a script, which must end by itself, in a project that has the examples and has installed the package. */
async function runAs(agent, command: string, file: string, script: string) {
  const cwd = mkdtempSync(join(tmpdir(), 'checkrein-example-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const installed = join(cwd, 'node_modules/checkrein');
  mkdirSync(installed, { recursive: true });
  // Only the client's own files, and no `graphql`.
  cpSync(join(BUILD, 'client'), join(installed, 'dist/client'), { recursive: true });
  cpSync('package.json', join(installed, 'package.json'));
  cpSync('node_modules/graphql-ws', join(cwd, 'node_modules/graphql-ws'), { recursive: true });
  for (const name of ['ai', 'zod', 'ws']) symlinkSync(resolve('node_modules', name), join(cwd, 'node_modules', name));
  cpSync('examples', cwd, { recursive: true });
  writeFileSync(join(cwd, file), script);
  const env = { PATH: process.env.PATH, CHECKREIN_URL: agent.url, CHECKREIN_KEY: agent.key };
  return (await promisify(execFile)(command, [file], { cwd, env, timeout: 60_000 })).stdout;
}

/** Source for a model that makes these calls one by one, and then repeats what the tools told it. */
const modelThatCalls = (...calls) => `
  import { MockLanguageModelV3 } from 'ai/test';
  const calls = ${JSON.stringify(calls)};
  const model = new MockLanguageModelV3({ doGenerate: async ({ prompt }) => {
    const [toolName, input] = calls.shift() ?? [];
    const told = prompt.filter(({ role }) => role === 'tool').map(({ content }) => content[0].output.value);
    const part = toolName
      ? { type: 'tool-call', toolCallId: 'call' + calls.length, toolName, input: JSON.stringify(input) }
      : { type: 'text', text: JSON.stringify(told) };
    const finishReason = { unified: toolName ? 'tool-calls' : 'stop' };
    return { content: [part], finishReason, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] };
  } });`;

async function answerNext(admin, verb: string, comment: string) {
  const pending = async () => (await admin.run('{ approvals(status: PENDING) { nodes { id } } }')).nodes;
  await expect.poll(pending, { timeout: 60_000 }).toHaveLength(1);
  const [{ id }] = await pending();
  await admin.run(`mutation($id: ID!) { ${verb}Call(id: $id, comment: "${comment}") { id } }`, { id });
  return id;
}

const results = async (admin) =>
  (await admin.run('{ decisions(outcome: ALLOW) { nodes { result { status costUsd } } } }')).nodes.map(
    ({ result }) => result,
  );

test("the README's five lines guard an agent", async ({ admin, agent }) => {
  const [, lines] = readFileSync('README.md', 'utf8').match(/```js\r?\n(.*?)```/s);
  expect(lines.split('\n').filter((line) => line.trim())).toHaveLength(5);
  const existing = `${modelThatCalls(['refund', {}], ['drop_table', {}])}
    import { generateText, stepCountIs } from 'ai';
    import { z } from 'zod';
    const tool = { inputSchema: z.object({}), execute: () => 'ran' };
    const [tools, prompt] = [{ refund: tool, drop_table: tool }, 'Go'];\n`;
  const [output, id] = await Promise.all([
    runAs(agent, process.execPath, 'main.mjs', existing + lines),
    answerNext(admin, 'approve', 'Fine'),
  ]);
  const [refused] = (await agent.check('drop_table')).reasons;
  expect(output).toBe(`Waiting for ${id}\n${JSON.stringify(['ran', refused.message])}\n`);
  expect(await results(admin)).toEqual([{ status: 'SUCCEEDED', costUsd: null }]);
});

test("the AI SDK example reports its cost, and tells the model the approver's words", async ({ admin, agent }) => {
  const script = `${modelThatCalls(['search', { customer: 'c1' }], ['refund', { order: 'A-1', amount: 40 }])}
    import { support } from './ai-sdk.mjs';
    console.log((await support(model, 'Refund c1')).text);`;
  const [output] = await Promise.all([
    runAs(agent, process.execPath, 'main.mjs', script),
    answerNext(admin, 'approve', 'Last time'),
  ]);
  expect(output).toContain('{"order":"A-1","amount":40,"note":"Last time"}');
  expect(await results(admin)).toEqual([null, 0.002].map((costUsd) => ({ status: 'SUCCEEDED', costUsd })));
});

test('a process ends by itself with a client that is idle, closed at once, or cut off', async ({ agent }) => {
  const proxy = await proxyTo(agent.url);
  proxy.set('cut');
  const script = `import { Checkrein } from 'checkrein/client';
    new Checkrein();
    await new Checkrein().close();
    await new Checkrein({ url: '${proxy.url}' }).guard('search', () => 1)().catch(({ outcome }) => console.log(outcome));`;
  expect(await runAs(agent, process.execPath, 'main.mjs', script)).toBe('UNAVAILABLE\n');
});

test('the Python guard runs, waits and refuses', async ({ admin, agent, skip }) => {
  skip(spawnSync('python3', ['--version']).status !== 0, 'python3 is not installed');
  const script = `
from guard import Checkrein, Refusal
rein = Checkrein()
for client, name in [(rein, "search"), (rein, "refund"), (rein, "save_note"), (Checkrein(key="wrong"), "search")]:
    try:
        print(client.guard(name)(lambda amount: amount * 2)(21))
    except Refusal as refusal:
        print(refusal.outcome, *refusal.codes, "Not now" in str(refusal))
`;
  const [output] = await Promise.all([
    runAs(agent, 'python3', 'main.py', script),
    answerNext(admin, 'approve', 'Fine').then(() => answerNext(admin, 'reject', 'Not now')),
  ]);
  expect(output).toBe('42\n42\nDENY APPROVAL_REJECTED True\nDENY UNAUTHENTICATED False\n');
  expect(await results(admin)).toEqual(Array(2).fill({ status: 'SUCCEEDED', costUsd: null }));
});

test('the Python guard hands over pending policies, and goes on', async ({ admin, skip }) => {
  skip(spawnSync('python3', ['--version']).status !== 0, 'python3 is not installed');
  await createPolicy(admin, 'Doors', 'Lock them.');
  const script = `
from guard import Checkrein
print(Checkrein(on_policies=print).guard("save_note")(lambda: "saved")())
`;
  expect(await runAs(await admin.createAgent('writer', 'ACT'), 'python3', 'main.py', script)).toBe(
    "[{'name': 'Doors', 'content': 'Lock them.', 'version': 1}]\nsaved\n",
  );
});

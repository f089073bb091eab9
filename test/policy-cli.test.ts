import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { annotator, appa, bind, HEAD, tool } from './kit/flow.ts';
import { launch } from './kit/processes.ts';

function folder(files, env = {}) {
  const cwd = mkdtempSync(join(tmpdir(), 'checkrein-policy-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), text);
  }
  return (...args) => launch(inject('build'), ['policy', ...args], env, { cwd }).exited;
}

const ANSWER = JSON.stringify({
  version: 1,
  answer: { delta: {}, requires: { attention: [], history: [] }, emits: [] },
});
const annotated = (name, ...binding) =>
  tool(name, `annotator = "${name}"`) + annotator(name) + bind(`annotators.${name}`, ...binding);
const testsOf = (names) =>
  Object.fromEntries(names.map((name) => [`t/${name}.appa`, appa([`mcp/x/${name}`, 'allow'])]));

test("the manual's example passes, also with CRLF and a BOM", async () => {
  const manual = readFileSync('docs/flow-format.md', 'utf8');
  const [policy, trajectory] = ['toml', 'appa'].map((kind) => manual.split(`\`\`\`${kind}\n`)[1].split('```')[0]);
  for (const save of [(text) => text, (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`]) {
    const run = folder({ 'p.toml': save(policy), 't/deep/a.appa': save(trajectory) });
    const stdout = 'ok    t/deep/a.appa (calls: 3)\n1 passed, 0 failed, 0 could not run.\n';
    expect(await run('test', 'p.toml', 't')).toEqual({ code: 0, stdout, stderr: '' });
  }
});

test('the exit status tells a mismatch from what cannot run', async () => {
  const run = folder({
    'p.toml': `include = ["b/*.toml"]\n${HEAD}`,
    'b/a.toml': HEAD + tool('a'),
    'bad.toml': HEAD + tool('a', 'delta.trust = "x"'),
    'wrong.appa': appa(['mcp/x/a', 'deny']),
    'unknown.appa': appa(['mcp/x/b', 'deny']),
    'broken.appa': 'what',
  });
  const cases = [
    [['check', 'p.toml'], 0, 'rules: 1, files: 2'],
    [['check', 'bad.toml'], 2, 'bad.toml:5: Unknown rank'],
    [['check', 'absent.toml'], 2, 'no such file'],
    [['test', 'p.toml', 'wrong.appa'], 1, 'wrong.appa:1: Expected deny, got allow under the rule at b/a.toml:3.'],
    [['test', 'p.toml', 'unknown.appa', 'wrong.appa'], 2, '0 passed, 1 failed, 1 could not run.'],
    [['test', 'p.toml', 'broken.appa'], 2, 'broken.appa:1: Expected'],
    [['test', 'p.toml', 'b'], 2, 'holds no .appa file'],
  ];
  for (const [args, code, text] of cases) {
    const result = await run(...args);
    expect([result.code, result.stdout + result.stderr]).toEqual([code, expect.stringContaining(text)]);
  }
});

test('no file is misread, passed over or read without end', async () => {
  const accented = HEAD + tool('read(path:/privé/*)');
  const run = folder({
    'p.toml': HEAD + tool('a'),
    'latin.toml': Buffer.from(accented, 'latin1'),
    'wide.toml': Buffer.from(`\uFEFF${accented}`, 'utf16le'),
    'outer.toml': `include = ["latin.toml"]\n${HEAD}`,
    'latin.appa': Buffer.from(appa(['mcp/x/a', 'allow', { path: '/privé/a' }]), 'latin1'),
    'cr.appa': `# Old line ends.\n${appa(['mcp/x/a', 'deny'])}`.replaceAll('\n', '\r'),
    'empty.appa': '# To do.\n',
    't/right.appa': appa(['mcp/x/a', 'allow']),
    't/WRONG.APPA': appa(['mcp/x/a', 'deny']),
    'huge.toml': '#'.repeat(2 ** 21 + 1),
  });
  for (const [args, code, text] of [
    [['check', 'latin.toml'], 2, 'latin.toml: it is not UTF-8'],
    [['check', 'wide.toml'], 2, 'wide.toml: it is not UTF-8'],
    [['check', 'outer.toml'], 2, 'latin.toml: it is not UTF-8'],
    [['preview', 'latin.toml'], 2, 'latin.toml: it is not UTF-8'],
    [['preview', 'huge.toml'], 2, 'larger than 2 MiB'],
    [['check', 't'], 2, 'Cannot read t: EISDIR'],
    [['test', 'p.toml', 'latin.appa'], 2, 'latin.appa: it is not UTF-8'],
    [['test', 'p.toml', 'empty.appa'], 2, 'empty.appa holds no call'],
    [['test', 'p.toml', 'cr.appa'], 1, 'cr.appa:2: Expected deny'],
    [['test', 'p.toml', 't'], 1, '1 passed, 1 failed'],
  ]) {
    const result = await run(...args);
    expect.soft([result.code, result.stdout + result.stderr]).toEqual([code, expect.stringContaining(text)]);
  }
});

test('commands and URLs are asked, within the limits', async () => {
  const server = createServer((request, response) => {
    if (request.url === '/slow') return;
    if (request.url === '/moved') return response.writeHead(307, { location: '/' }).end();
    response.end(request.headers.authorization === 'Bearer sesame' ? ANSWER : 'x'.repeat(2000));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const url = (path) => `url = "http://127.0.0.1:${server.address().port}/${path}"`;
  const command = (...argv) => `command = ${JSON.stringify(argv)}`;
  const cases = {
    local: [/ok +t\/local/, command('cat', 'answer.json')],
    fails: [/fails.*status 1/, command('false')],
    absent: [/absent.*ENOENT/, command('./absent')],
    floods: [/floods.*larger than 1000/, command('yes')],
    hangs: [/hangs.*within 2000 ms/, command('sleep', '60')],
    remote: [/ok +t\/remote/, url(''), 'token_env = "FLOW_TOKEN"'],
    unset: [/unset.*FLOW_UNSET is not set/, url(''), 'token_env = "FLOW_UNSET"'],
    large: [/large.*larger than 1000/, url('')],
    moved: [/moved.*status 307/, url('moved')],
    slow: [/slow.*within 2000 ms/, url('slow')],
  };
  const run = folder(
    {
      'p.toml': `include = ["b/b.toml"]\n${HEAD}[externals]\ntimeout_ms = 2000\nmax_body_bytes = 1000`,
      'b/b.toml':
        HEAD +
        Object.entries(cases)
          .map(([name, [, ...binding]]) => annotated(name, ...binding))
          .join(''),
      'b/answer.json': ANSWER,
      ...testsOf(Object.keys(cases)),
    },
    { FLOW_TOKEN: 'sesame' },
  );
  const { code, stdout } = await run('test', 'p.toml', 't');
  for (const [pattern] of Object.values(cases)) expect(stdout).toMatch(pattern);
  expect(code).toBe(2);
});

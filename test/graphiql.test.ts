import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { buildClientSchema, getIntrospectionQuery, parse, validate } from 'graphql';
import { chromium } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { GRAPHIQL } from '../src/server/graphiql.ts';
import { SCREENS } from '../src/server/graphiql-screens.ts';
import { TABS } from '../src/server/graphiql-tabs.ts';
import { grant, hold } from './kit/approvals.ts';
import { Client, NODES, test } from './kit/index.ts';

const executablePath = process.env.PATH.split(delimiter)
  .flatMap((folder) => [join(folder, 'chromium'), join(folder, 'chromium-browser')])
  .find(existsSync);

if (!executablePath) process.stderr.write('Skipping the GraphiQL tour: there is no chromium on PATH.\n');

const nameOf = (query) => parse(query).definitions[0].name.value;
const tab = (name) => TABS.find(({ query }) => nameOf(query) === name).query;

/** GraphiQL in a new window, driven as the tabs' comments say. */
async function openWindow(context) {
  const page = await context.newPage();
  await page.goto(NODES[0]);
  const shown = (pane) => page.locator(`${pane} .view-lines:visible`);
  const result = async () => (await shown('.result-window').innerText()).replace(/\s+/g, ' ');
  const press = async (key, times = 1) => {
    for (let i = 0; i < times; i++) await page.keyboard.press(key);
  };
  return {
    page,
    async tab(name) {
      await page.locator('.graphiql-tab-button', { hasText: name }).click();
      await shown('.graphiql-query-editor')
        .getByText(new RegExp(`^\\s*${name}\\s*$`))
        .waitFor();
    },
    // By keyboard: the editor times a double click itself, and on a busy machine takes it for two single ones.
    async paste(text, placeholder = 'YOUR_KEY', pane = '.graphiql-editor-tool', source = GRAPHIQL.defaultHeaders) {
      const before = source.slice(0, source.lastIndexOf(placeholder)).split('\n');
      await shown(pane).getByText(placeholder).last().click();
      await press('ControlOrMeta+Home');
      await press('ArrowDown', before.length - 1);
      await press('ArrowRight', before.at(-1).length);
      await press('Shift+ArrowRight', placeholder.length);
      await page.keyboard.insertText(text);
      const line = source.split('\n')[before.length - 1].replace(placeholder, text);
      await shown(pane).getByText(line).waitFor();
    },
    async run(operation?) {
      // The button becomes a menu, or stops being one, once the tab's operations are parsed.
      await page.locator(`.graphiql-execute-button${operation ? '[aria-haspopup]' : ':not([aria-haspopup])'}`).click();
      if (operation) await page.getByRole('menuitem', { name: operation }).click();
    },
    async shows(pattern) {
      await expect.poll(result, { timeout: 30_000 }).toMatch(pattern);
      return (await result()).match(pattern)[1];
    },
  };
}

test('every tab is valid against the served schema', async () => {
  const { data } = await new Client(NODES[0]).send(getIntrospectionQuery());
  const schema = buildClientSchema(data);
  expect(TABS.flatMap(({ query }) => validate(schema, parse(query)))).toEqual([]);
});

/** The paths of the lists in a result that are empty wherever they occur. */
function emptyLists(result) {
  const filled = new Map();
  const visit = (value, path) => {
    if (Array.isArray(value)) {
      filled.set(path, filled.get(path) || value.length > 0);
      for (const item of value) visit(item, path);
    } else if (value && typeof value === 'object') {
      for (const key in value) if (key !== 'before' && key !== 'after') visit(value[key], `${path}.${key}`);
    }
  };
  visit(result, '');
  return [...filled.keys()].filter((path) => !filled.get(path));
}

test('every screen shows a viewer the data of a busy organization', async ({ admin }) => {
  const agent = await admin.createAgent('demo', 'ACT');
  const other = await admin.createAgent('other');
  await hold(other, { amount: 250 });
  await grant(admin, other, { tool: 'save_note' });
  await admin.intervene('pause', other, 'Looping');
  await agent.report((await agent.check('refund')).id, { tokens: 812 });
  const policies = await admin.run('mutation { applyPolicyTemplates { id current { id } } }');
  await agent.run('mutation($ids: [ID!]!) { acknowledgePolicies(versionIds: $ids) { status } }', {
    ids: policies.map(({ current }) => current.id),
  });
  await admin.run('mutation($id: ID!) { updatePolicy(id: $id, input: { content: "Lock the door." }) { id } }', {
    id: policies[0].id,
  });
  await admin.run('mutation { addMemory(input: { agentId: "demo", category: SKILL, content: "Knots" }) { id } }');

  const viewer = await admin.createKey('VIEWER');
  const shown = {};
  for (const query of SCREENS) {
    const { data, errors } = await viewer.send(query);
    expect(errors, nameOf(query)).toBeUndefined();
    shown[nameOf(query)] = data;
  }
  expect(emptyLists(shown)).toEqual(['.Memory.agent.context.omittedPolicies']);
  expect(shown.Memory.agent.context.text).toContain('Knots');
});

test.skipIf(!executablePath)(
  'the tour leads from the key to a live stop, asks no other host, and stores no key',
  { timeout: 180_000 },
  async ({ admin }) => {
    const browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
    onTestFinished(() => browser.close());
    const context = await browser.newContext({ viewport: { width: 1400, height: 1000 } });
    context.setDefaultTimeout(60_000);
    const origins = new Set();
    await context.route(/^http/, (route) => {
      const { origin } = new URL(route.request().url());
      origins.add(origin);
      return origin === NODES[0] ? route.continue() : route.abort();
    });

    const first = await openWindow(context);
    await first.paste(admin.key);
    const tabs = await first.page.locator('.graphiql-tab-button').all();
    expect(tabs).toHaveLength(TABS.length);
    for (const button of tabs) {
      const { x, width } = await button.boundingBox();
      expect(x + width).toBeLessThan(first.page.viewportSize().width);
    }
    await first.run();
    const secret = await first.shows(/"secret": "(.+?)"/);

    await first.tab('Decide');
    await first.paste(secret);
    await first.run('Start');
    await first.paste(await first.shows(/"(ses_\w+)"/), 'SESSION_ID', '.graphiql-query-editor', tab('Decide'));
    await first.run('Decide');
    await first.shows(/"search", "outcome": "ALLOW".*"refund", "outcome": "DENY"/);

    await first.tab('Watch');
    await first.paste(secret);
    await first.run();
    await first.shows(/"mayRun": true/);

    const second = await openWindow(context);
    await second.tab('Stop');
    await second.paste(admin.key);
    await second.run('Stop');
    await first.shows(/"mayRun": false, "reason": "Trying the brake"/);
    await second.run('Resume');
    await first.shows(/"mayRun": true/);

    await second.tab('Grid');
    await second.paste(admin.key);
    await second.run();
    await second.shows(/"defaults": .*"run_assistant"/);

    expect([...origins]).toEqual([NODES[0]]);
    const stored = JSON.stringify(await context.storageState({ indexedDB: true }));
    expect(stored).toContain('mutation SetUp');
    for (const key of [admin.key, secret]) expect(stored).not.toContain(key);
  },
);

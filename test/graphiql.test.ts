import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { buildClientSchema, getIntrospectionQuery, parse, validate } from 'graphql';
import { chromium } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { TABS } from '../src/server/graphiql-tabs.ts';
import { Client, NODES, test } from './kit/index.ts';

const executablePath = process.env.PATH.split(delimiter)
  .flatMap((folder) => [join(folder, 'chromium'), join(folder, 'chromium-browser')])
  .find(existsSync);

if (!executablePath) process.stderr.write('Skipping the GraphiQL tour: there is no chromium on PATH.\n');

/** GraphiQL in a new window, driven as the tabs' comments say. */
async function openWindow(context) {
  const page = await context.newPage();
  await page.goto(NODES[0]);
  const shown = (pane) => page.locator(`${pane} .view-lines:visible`);
  const result = async () => (await shown('.result-window').innerText()).replace(/\s+/g, ' ');
  return {
    async tab(name) {
      await page.locator('.graphiql-tab-button', { hasText: name }).click();
      await shown('.graphiql-query-editor')
        .getByText(new RegExp(`^\\s*${name}\\s*$`))
        .waitFor();
    },
    async paste(text, placeholder = 'YOUR_KEY', pane = '.graphiql-editor-tool') {
      const word = await shown(pane).getByText(placeholder).last().elementHandle();
      const { x, y } = await word.evaluate((element, placeholder) => {
        const range = new Range();
        range.setStart(element.firstChild, element.textContent.indexOf(placeholder) + 2);
        range.collapse(true);
        return range.getBoundingClientRect().toJSON();
      }, placeholder);
      await page.mouse.dblclick(x, y + 5);
      await page.keyboard.insertText(text);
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
  expect(TABS.map(({ query }) => validate(schema, parse(query)))).toEqual([[], [], [], [], []]);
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
    await first.run();
    const secret = await first.shows(/"secret": "(.+?)"/);

    await first.tab('Decide');
    await first.paste(secret);
    await first.run('Start');
    await first.paste(await first.shows(/"(ses_\w+)"/), 'SESSION_ID', '.graphiql-query-editor');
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

// The templates for calls, tokens, spend and credentials are in runaway.test.ts.
import { expect } from 'vitest';
import { refusal, test } from './kit/index.ts';
import { actions, fromTemplate, logged } from './kit/rules.ts';

test('an error spike counts only failures', async ({ admin, agent }) => {
  await fromTemplate(admin, 'ERROR_SPIKE', { limit: 1 });
  let id: string;
  for (const status of ['FAILED', 'SUCCEEDED', 'FAILED']) {
    ({ id } = await agent.check('search'));
    await agent.report(id, { status });
  }
  expect(await logged(admin, 'action decision { id }')).toEqual([{ action: 'ALERT', decision: { id } }]);
});

test('repeated refusals count only denials', async ({ admin, agent }) => {
  await fromTemplate(admin, 'REPEATED_REFUSALS', { limit: 1 });
  for (const tool of ['nothing', 'search', 'refund']) await agent.check(tool);
  expect(await actions(admin)).toEqual([]);
  await agent.check('nothing');
  expect(await actions(admin)).toEqual(['ALERT']);
});

test('working hours go by their time zone', async ({ admin, agent }) => {
  const clock = new Date(Date.now() + 9 * 3_600_000);
  const hour = (ahead) => (clock.getUTCHours() + ahead) % 24;
  const everyDay = { timeZone: 'Asia/Tokyo', weekdays: [1, 2, 3, 4, 5, 6, 7] };
  for (const [name, more] of Object.entries({
    inside: { startHour: hour(0), endHour: hour(1) + 1 },
    overnight: { startHour: hour(0), endHour: hour(22) + 1 },
    early: { startHour: hour(2), endHour: hour(3) + 1 },
    'day off': { startHour: 0, endHour: 24, weekdays: [((clock.getUTCDay() + 2) % 7) + 1] },
  })) {
    await fromTemplate(admin, 'OUTSIDE_WORKING_HOURS', { name, ...everyDay, ...more });
  }
  await agent.check('search');
  expect((await logged(admin, 'rule { name }')).map(({ rule }) => rule.name)).toEqual(['early', 'day off']);
});

test('forbidden phrases are plain text, in any case and spacing', async ({ admin, agent }) => {
  await fromTemplate(admin, 'FORBIDDEN_PHRASES', { phrases: ['risk free', 'a.b "c" \\d', 'Straße 😀'] });
  for (const text of ['It is RISK\u00a0\n fr\u200bee!', 'A.B "C" \\D', 'STRASSE 😀']) {
    expect(await agent.tries('search', { deep: [{ text }] }), text).toBe('DENY RULE');
  }
  for (const text of ['riskfree', 'axb "c" 1']) expect(await agent.tries('search', { text })).toBe('ALLOW');
});

test('50 phrases of 200 characters work, on 1 MiB of text', async ({ admin, agent }) => {
  const phrases = Array.from({ length: 50 }, (_, i) => `${i}`.padStart(200, '"\\'));
  await fromTemplate(admin, 'FORBIDDEN_PHRASES', { phrases });
  const text = 'word '.repeat(200_000);
  expect(await agent.tries('search', { text })).toBe('ALLOW');
  expect(await agent.tries('search', { text: text + phrases[49] })).toBe('DENY RULE');
});

test('a wrong parameter is named', async ({ admin }) => {
  for (const [template, more, field] of [
    ['OUTSIDE_WORKING_HOURS', {}, 'timeZone'],
    ['OUTSIDE_WORKING_HOURS', { timeZone: 'Mars/Base' }, 'timeZone'],
    ['FORBIDDEN_PHRASES', { phrases: Array(51).fill('a') }, 'phrases'],
    ['FORBIDDEN_PHRASES', { phrases: ['a'.repeat(201)] }, 'phrases'],
    ['FORBIDDEN_PHRASES', { phrases: ['\u200b'] }, 'phrases'],
    ['CREDENTIAL_EXPOSURE', { limit: 1 }, 'limit'],
  ]) {
    expect((await refusal(fromTemplate(admin, template, more))).field).toContain(field);
  }
});

import { expect, test } from 'vitest';
import { limitsGate } from '../../src/engine/gates/mail.ts';

test('a sanitizer may reword a message, and change nothing else', () => {
  const given = { to: ['ada@example.org'], bcc: [], subject: 'Hi', text: 'A secret.' };
  const codes = (changes) =>
    limitsGate({
      call: { tool: 'mail__send', agentId: 'a', arguments: given, secrets: [] },
      snapshot: { mailboxes: new Map([['a', { id: 'm', sendLimit: 5, sendWindowSeconds: 60, allowlist: null }]]) },
      state: { meters: new Map([['m send', { total: 0n, expired: new Map(), marks: [] }]]) },
      passage: { remedy: { input: { arguments: { ...given, ...changes } } } },
      bounds: [],
    }).map(({ code }) => code);

  expect(codes({ subject: 'Hello', text: 'Nothing.' })).toEqual([]);
  for (const changes of [{ bcc: ['eve@example.net'] }, { from: 'eve@example.net' }, { subject: { value: 'Hi' } }]) {
    expect(codes(changes)).toEqual(['MAILBOX']);
  }
});

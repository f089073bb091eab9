import { hash, randomBytes } from 'node:crypto';
import PostalMime from 'postal-mime';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { answer } from './kit/approvals.ts';
import { authorize, upload } from './kit/documents.ts';
import { callLog, mcpClient, textOf } from './kit/gateway.ts';
import { parallel, summary, tally } from './kit/index.ts';
import { assignAccount, DOVECOT, message, NEEDS_DOVECOT, PASSWORD, startMail, updateAccount } from './kit/mail.ts';
import { startGateway } from './kit/upstream.ts';

const CALL = `mutation($input: CallToolInput!) { callTool(input: $input) {
  decision { id outcome retryAt reasons { code } approval { id } } result } }`;
const LOG = `query($id: ID) { mailSends(accountId: $id) { nodes { id messageId recipients attachments { name sha256 }
  decision { toolName } outcome { status accepted rejected } } } }`;

const letter = (more = {}) => ({ to: ['ada@example.org'], subject: 'Hello', text: 'Hello.', ...more });
const people = (count, prefix = 'p') => Array.from({ length: count }, (_, i) => `${prefix}${i}@example.org`);
const headerNames = async (raw) => (await PostalMime.parse(raw)).headers.map(({ key }) => key);

async function call(agent, tool, args = {}, more = {}) {
  const { decision, result } = await agent.run(CALL, { input: { tool: `mail__${tool}`, arguments: args, ...more } });
  const said = result.isError ? { error: textOf(result) } : JSON.parse(textOf(result));
  return { ...said, decision, verdict: summary(decision) };
}

const send = (agent, more = {}) => call(agent, 'send', letter(more));
const verdict = async (agent, more = {}) => (await send(agent, more)).verdict;

describe.skipIf(!DOVECOT)(`sending mail, ${NEEDS_DOVECOT}`, () => {
  let gateway: Awaited<ReturnType<typeof startGateway>>;
  let mail: Awaited<ReturnType<typeof startMail>>;
  let nodes: string[];
  /** By sender. */
  const desks = new Map();

  beforeAll(async () => {
    const smtp = {
      onAuth: ({ username, password }, _, done) =>
        password === PASSWORD && !desks.get(`${username}@example.com`)?.locked
          ? done(null, { user: username })
          : done(new Error(`Wrong password ${password}`)),
      onRcptTo: ({ address }, _, done) => done(address.startsWith('nobody') ? new Error('No such user') : null),
      async onData(stream, { id, envelope }, done) {
        const desk = desks.get(envelope.mailFrom.address);
        const raw = Buffer.concat(await stream.toArray()).toString();
        desk.received.push({ to: envelope.rcptTo.map(({ address }) => address), raw });
        const connection = [...mail.smtpServer.connections].find((open) => open.id === id);
        done(await desk.onMessage?.(connection));
      },
    };
    [gateway, mail] = await Promise.all([startGateway(), startMail({ smtp })]);
    nodes = gateway.nodes;
    await gateway.admin.setDefault('send_communication', 'ALLOW');
    await gateway.admin.setDefault('record_data', 'ALLOW');
  }, 60_000);

  afterAll(() => Promise.all([gateway?.remove(), mail?.stop()]));

  /** Two new agents that share a new account. Only the first organization may reach loopback. */
  async function scene(settings = {}) {
    const { admin } = gateway;
    const [agent, other] = await parallel(2, (i) => admin.createAgent(`sender-${desks.size}-${i}`));
    const account = await mail.account(admin, [agent, other], settings);
    const desk = { received: [] };
    desks.set(account.address, desk);
    const log = async () => (await admin.run(LOG, { id: account.id })).nodes;
    return { admin, agent, other, account, desk, received: desk.received, log };
  }

  test('through /mcp, the envelope is To, Cc and Bcc, no header names Bcc, and a copy goes to Sent', async () => {
    const { agent, account, received, log } = await scene();
    const client = await mcpClient(agent);
    const given = { to: ['Ada@Example.org'], cc: ['ada@example.org', 'bob@example.org'], bcc: ['hidden@example.net'] };
    const sent = JSON.parse(textOf(await client.call('mail__send', letter({ ...given, text: 'One\r.\nTwo' }))));
    const all = ['ada@example.org', 'bob@example.org', 'hidden@example.net'];
    expect(sent).toMatchObject({ status: 'SENT', accepted: all, rejected: [], copiedToSent: true });
    expect(received.map(({ to }) => to)).toEqual([all]);
    expect(received[0].raw).not.toMatch(/hidden@|^bcc:/im);
    expect(received[0].raw).toContain('\r\n\r\nOne\r\n.\r\nTwo');
    expect(await account.messages('Sent')).toEqual([{ subject: 'Hello', flags: ['\\Seen'], raw: received[0].raw }]);
    const { messageId } = await PostalMime.parse(received[0].raw);
    expect(await log()).toMatchObject([{ id: sent.sendId, messageId, recipients: all, outcome: { accepted: all } }]);
    expect(await call(agent, 'budget')).toMatchObject({ limit: 20, used: 3, remaining: 17, allowlist: null });
  });

  test('anything but plain addresses, a subject of one line and the listed arguments is refused', async () => {
    const { agent, received, log } = await scene();
    const addresses = [
      'a@example.org, b@example.org',
      'team: a@example.org, b@example.org;',
      '"a@example.net"@example.org',
      'Ada\r\nBcc: b@example.org <a@example.org>',
      'a@example.org\n',
      'a%example.net@example.org',
      'a..b@example.org',
      'a@\u212aexample.org',
    ];
    for (const bad of [
      ...addresses.flatMap((address) => [{ to: [address] }, { bcc: [address] }]),
      ...['\r\n', '\n', '\r'].map((end) => ({ subject: `Hi${end}Bcc: b@example.org` })),
      { to: [] },
      { to: people(60), cc: people(41, 'q') },
      { text: { path: 'notes.txt' } },
      { documents: [{ path: 'notes.txt' }] },
      ...['attachments', 'recipients', 'repeats', 'accountId', 'from', 'raw'].map((name) => ({ [name]: 'x' })),
    ]) {
      await expect(send(agent, bad), JSON.stringify(bad)).rejects.toMatchObject({ code: 'BAD_USER_INPUT' });
    }
    expect([received, await log()]).toEqual([[], []]);
  });

  test('twenty parallel sends by two agents on two nodes stay within the budget', async () => {
    const { agent, other, received } = await scene({ sendLimit: 15 });
    const results = await parallel(20, (i) =>
      verdict((i % 4 < 2 ? agent : other).on(nodes[i % 2]), { subject: `No. ${i}`, bcc: ['bob@example.org'] }),
    );
    expect(tally(results)).toEqual({ ALLOW: 7, 'LIMITED BUDGET': 13 });
    expect(received).toHaveLength(7);
    const { decision } = await send(agent, { to: people(2) });
    expect(await call(other, 'budget')).toMatchObject({ used: 14, nextFreeAt: decision.retryAt });
  });

  test("the account's limits hold without recipientArguments and on trial, beside the grid's", async () => {
    const { admin, agent, account, received } = await scene({
      sendLimit: 3,
      allowlist: ['@example.org', 'x@example.net'],
    });
    const count = (recipientArguments) =>
      admin.registerTools([{ name: 'mail__send', workflow: 'send_communication', recipientArguments }]);
    await count(['subject']);
    onTestFinished(() => count(['to', 'cc', 'bcc']));
    await admin.setCell(agent, 'send_communication', [1, 3600]);
    expect(await verdict(agent, { to: ['x@example.net'], bcc: ['a@example.org'] })).toBe('ALLOW');
    expect(await verdict(agent)).toBe('LIMITED BUDGET');
    const until = new Date(Date.now() + 3_600_000).toISOString();
    await admin.run(`mutation { setAgentTrial(agentId: "${agent.id}", until: "${until}") { id } }`);
    expect(await verdict(agent, { to: people(2) })).toBe('LIMITED BUDGET');
    expect(await verdict(agent, { to: people(4) })).toBe('DENY BUDGET');
    for (const address of ['y@example.net', 'a@sub.example.org', 'a@notexample.org']) {
      expect(await verdict(agent, { bcc: [address] })).toBe('DENY MAILBOX');
    }

    const far = agent.on(nodes[1]);
    await updateAccount(admin, account.id, { allowlist: [] });
    expect(await verdict(far)).toBe('DENY MAILBOX');
    await updateAccount(admin, account.id, { allowlist: null, sendLimit: 0 });
    expect(await verdict(far)).toBe('DENY BUDGET');
    await assignAccount(admin, agent, null);
    expect(await far.tries('mail__send', letter())).toBe('DENY MAILBOX');
    expect(received).toHaveLength(1);
  });

  test('a reply to all is threaded, counts groups, and shares the budget', async () => {
    const { agent, account, received } = await scene({ sendLimit: 6 });
    const headers = [
      'Reply-To: "Ann, A." <ann@example.net>',
      `Cc: team: b@example.org, C <c@example.org>;, ${account.address}`,
      'Message-ID: <2@example.org>',
      'References: <1@example.org>',
    ];
    const place = await account.deliver(message('Prices', { headers }));
    await call(agent, 'reply', { ...place, text: 'All.', replyAll: true });
    await call(agent, 'reply', { ...place, text: 'One.' });
    const all = ['ann@example.net', 'desk@example.com', 'b@example.org', 'c@example.org'];
    expect(received.map(({ to }) => to)).toEqual([all, ['ann@example.net']]);
    expect(await PostalMime.parse(received[0].raw)).toMatchObject({
      subject: 'Re: Prices',
      inReplyTo: '<2@example.org>',
      references: '<1@example.org> <2@example.org>',
    });
    expect(await verdict(agent, { to: people(2) })).toBe('LIMITED BUDGET');
    expect((await account.messages())[0].flags).toEqual([]);
  });

  test("a received message's headers add no header, and an odd address, a missing message or a stale folder is an error", async () => {
    const { agent, account, received } = await scene();
    const injected = (text) => `=?utf-8?b?${Buffer.from(`${text}\r\nBcc: eve@example.net`).toString('base64')}?=`;
    const from = `${injected('Ann')} <ann@example.org>`;
    const headers = [`Message-ID: ${injected('<1@example.org>')}`, `References: ${injected('<0@example.org>')}`];
    const place = await account.deliver(message(injected('Hi'), { from, headers }));
    await call(agent, 'reply', { ...place, text: 'Hi.' });
    expect(received.map(({ to }) => to)).toEqual([['ann@example.org']]);
    expect(received[0].raw).not.toMatch(/^bcc/im);
    expect(await headerNames(received[0].raw)).not.toContain('in-reply-to');

    const quoted = await account.deliver(message('Hi', { from: '<"eve@example.net"@example.org>' }));
    for (const [given, code] of [
      [quoted, 'BAD_USER_INPUT'],
      [{ ...place, uid: 99 }, 'NOT_FOUND'],
      [{ ...place, uidValidity: 1 }, 'CONFLICT'],
      [{ ...place, folder: 'Nowhere' }, 'CONFLICT'],
    ]) {
      await expect(call(agent, 'reply', { ...given, text: 'Hi.' })).rejects.toMatchObject({ code });
    }
    expect(received).toHaveLength(1);
  });

  test('only authorized documents are listed and attached, byte for byte', async () => {
    const { admin, agent, other, received, log } = await scene();
    const bytes = randomBytes(5000);
    const { id, sha256 } = await upload(admin, 'Préis "list".txt', bytes, [agent]);
    const documents = ['Préis "list".txt'];
    expect((await call(agent, 'list_documents')).documents).toMatchObject([{ name: documents[0], sha256 }]);
    expect((await call(other, 'list_documents')).documents).toEqual([]);
    await expect(send(other, { documents })).rejects.toMatchObject({ code: 'NOT_FOUND' });
    await send(agent, { documents });
    const [{ filename, content }] = (await PostalMime.parse(received[0].raw)).attachments;
    expect([filename, hash('sha256', Buffer.from(content))]).toEqual([documents[0], sha256]);
    expect((await log())[0].attachments).toEqual([{ name: documents[0], sha256 }]);
    await authorize(admin, id, []);
    await expect(send(agent, { documents })).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });

  test("an approval covers the document's content as it then was", async () => {
    const { admin, agent, received } = await scene();
    await admin.setCell(agent, 'send_communication', 'ASK');
    const { sha256 } = await upload(admin, 'offer.txt', 'ten', [agent]);
    const args = letter({ documents: ['offer.txt'] });
    const { decision } = await call(agent, 'send', args);
    const logged = await admin.run('query($id: ID!) { node(id: $id) { ... on Decision { arguments } } }', decision);
    expect(logged.arguments).toMatchObject({ attachments: [{ sha256 }], recipients: args.to });
    await answer(admin, 'approve', decision.approval.id);
    await upload(admin, 'offer.txt', 'twenty');
    const second = await call(agent, 'send', args);
    expect(second.verdict).toBe('ASK PERMISSION');

    const waiting = call(agent, 'send', args, { waitSeconds: 20 });
    await expect.poll(() => callLog(admin, agent)).toHaveLength(3);
    await upload(admin, 'offer.txt', 'ten');
    await answer(admin, 'approve', second.decision.approval.id);
    expect((await waiting).error).toContain('was replaced or withdrawn');
    expect(received).toEqual([]);
    expect((await call(agent, 'send', args)).status).toBe('SENT');
  });

  test('the attempt is logged before the message leaves, and identical sends on two nodes return it', async () => {
    const { agent, other, desk, received, log } = await scene();
    let during = [];
    desk.onMessage = async () => {
      during = await log();
    };
    const results = await parallel(8, (i) => send((i < 4 ? agent : other).on(nodes[i % 2])));
    expect(during).toMatchObject([{ outcome: null }]);
    expect(tally(results.map(({ sendId, status }) => `${sendId} ${status}`))).toEqual({ [`${during[0].id} SENT`]: 8 });
    expect(tally(results.map(({ repeated }) => repeated))).toEqual({ false: 1, true: 7 });
    expect(received).toHaveLength(1);
  });

  test("a repeat is not charged, so the account's full budget does not hide the attempt", async () => {
    const { agent } = await scene({ sendLimit: 2 });
    const { sendId } = await send(agent, { to: people(2) });
    expect(await send(agent, { to: people(2).reverse() })).toMatchObject({ sendId, repeated: true });
    expect(await verdict(agent, { to: people(2), text: 'Other.' })).toBe('LIMITED BUDGET');
  });

  test("the grid's limit spares a repeat too, but only one that the server runs", async () => {
    const { admin, agent, received } = await scene();
    await admin.setCell(agent, 'send_communication', [3, 3600]);
    const { sendId } = await send(agent, { to: people(2) });
    expect(await send(agent, { to: people(2) })).toMatchObject({ sendId, repeated: true });
    expect(await agent.tries('mail__send', letter({ to: people(2), repeats: sendId }))).toBe('LIMITED BUDGET');
    expect(await verdict(agent)).toBe('ALLOW');
    expect(received).toHaveLength(2);
  });

  test('a subject that looks encoded arrives as the gate saw it', async () => {
    const { agent, received } = await scene();
    const subjects = ['=?utf-8?q?Pay_now?=', `Grüße =?utf-8?b?UGF5?= ${'long '.repeat(40)}end`];
    for (const subject of subjects) await send(agent, { subject });
    expect(await parallel(2, async (i) => (await PostalMime.parse(received[i].raw)).subject)).toEqual(subjects);
  });

  test('a refusal is an error and can be retried, and rejected recipients are logged', async () => {
    const { agent, account, desk, log } = await scene();
    expect((await send(agent, { to: ['nobody@example.org'] })).error).toContain('was not sent');
    desk.locked = true;
    expect((await send(agent)).error).toMatch(/refused the user or the secret\.$/);
    Object.assign(desk, { locked: false, onMessage: () => new Error('Looks like spam') });
    expect((await send(agent)).error).toContain('Looks like spam');
    desk.onMessage = undefined;
    expect(await send(agent)).toMatchObject({ status: 'SENT', repeated: false });
    await send(agent, { cc: ['nobody@example.org'] });
    expect((await log()).reverse().map(({ outcome }) => Object.values(outcome))).toEqual([
      ['FAILED', [], ['nobody@example.org']],
      ['FAILED', [], []],
      ['FAILED', [], ['ada@example.org']],
      ['SENT', ['ada@example.org'], []],
      ['SENT', ['ada@example.org'], ['nobody@example.org']],
    ]);
    expect(await account.messages('Sent')).toHaveLength(2);
  });

  test('a connection lost after DATA is unknown, and is not retried', async () => {
    const { admin, agent, desk, received, log } = await scene();
    desk.onMessage = (connection) => connection.close();
    const errors = [(await send(agent)).error, (await send(agent.on(nodes[1]))).error];
    const entries = await log();
    expect(entries).toMatchObject([{ outcome: { status: 'UNKNOWN' } }]);
    for (const error of errors) expect(error).toContain(`unknown whether the message was sent (${entries[0].id})`);
    expect(received).toHaveLength(1);
    expect(await callLog(admin, agent)).toEqual(Array(2).fill('mail__send ALLOW UNKNOWN'));
  });

  test('a copy that cannot be filed leaves the message sent', async () => {
    const { admin, agent, account } = await scene();
    // Plain IMAP answers on this port, so TLS from the start fails.
    const imap = { ...account.input.imap, port: mail.ports.STARTTLS };
    await updateAccount(admin, account.id, { imap, password: PASSWORD, allowDown: true });
    expect(await send(agent)).toMatchObject({ status: 'SENT', copiedToSent: false });
  });

  test('a draft is filed with its documents, and nothing is sent or charged', async () => {
    const { admin, agent, account, received } = await scene({ sendLimit: 0 });
    await upload(admin, 'terms.txt', 'Net 30.', [agent]);
    expect(await call(agent, 'save_draft', letter({ documents: ['terms.txt'] }))).toMatchObject({
      folder: 'Drafts',
      uid: 1,
    });
    const [draft] = await account.messages('Drafts');
    expect(draft.flags).toContain('\\Draft');
    expect((await PostalMime.parse(draft.raw)).attachments).toMatchObject([{ filename: 'terms.txt' }]);
    expect(received).toEqual([]);
  });

  test('with the battery, every recipient is judged, and reading holds a reply for a person', async () => {
    const { admin, agent, account } = await scene();
    await admin.run('mutation { updateOrganization(input: { internalDomains: ["example.org"] }) { id } }');
    await admin.run('mutation($source: String!) { updateFlowPolicy(source: $source) { __typename } }', {
      source: 'include = ["batteries/mail"]\n[policy]\nversion = 2\n',
    });
    await call(agent, 'list_documents');
    expect(await verdict(agent, { to: people(2) })).toBe('ALLOW');
    expect(await verdict(agent, { bcc: ['eve@example.net'] })).toBe('ASK FLOW');
    const place = await account.deliver(message('Hi'));
    expect((await call(agent, 'read', place)).verdict).toBe('ALLOW');
    expect((await call(agent, 'reply', { ...place, text: 'Hi.' })).verdict).toBe('ASK FLOW');
  });
});

import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { callLog, mcpClient, textOf } from './kit/gateway.ts';
import { createOrganization, NODES, parallel, refusal } from './kit/index.ts';
import * as kit from './kit/mail.ts';
import { startGateway } from './kit/upstream.ts';

const { message, PASSWORD } = kit;
const soon = (check) => vi.waitFor(check, { timeout: 20_000, interval: 100 });
const subjects = async (box, path?) => (await box.messages(path)).map(({ subject }) => subject);
const create = (box, ...paths) => box.imap((imap) => Promise.all(paths.map((path) => imap.mailboxCreate(path))));

describe.skipIf(!kit.DOVECOT)(`the mailbox, ${kit.NEEDS_DOVECOT}`, () => {
  let gateway: Awaited<ReturnType<typeof startGateway>>;
  let mail: Awaited<ReturnType<typeof kit.startMail>>;
  let count = 0;

  beforeAll(async () => {
    [gateway, mail] = await Promise.all([startGateway({ CHECKREIN_MAIL_FILTER_SECONDS: '1' }), kit.startMail()]);
  });
  afterAll(() => Promise.all([gateway?.remove(), mail?.stop()]));

  /** An agent with a mailbox of its own. `ok` gives a tool's answer, and `fails` its error. */
  async function desk(server = mail, admin = gateway.admin) {
    const agent = await admin.createAgent(`desk${++count}`, 'ACT');
    const box = await server.account(admin, [agent]);
    const client = await mcpClient(agent);
    const ending = (failed) => async (name, args?) => {
      const result = await client.call(`mail__${name}`, args);
      expect(Boolean(result.isError), textOf(result)).toBe(failed);
      return failed ? textOf(result) : JSON.parse(textOf(result));
    };
    return { admin, agent, box, client, ok: ending(false), fails: ending(true) };
  }

  async function otherServer(settings) {
    const server = await kit.startMail(settings);
    onTestFinished(() => server.stop());
    return server;
  }

  test('an agent triages and answers mail through /mcp', async () => {
    const { admin, agent, box, ok } = await desk();
    await box.deliver(message('Lunch'));
    await box.deliver(message('Invoice 7', { body: 'Please confirm.' }));

    const { messages, uidValidity } = await ok('search', { subject: 'invoice', read: false });
    expect(messages).toMatchObject([{ subject: 'Invoice 7', from: { address: 'ann@example.org' } }]);
    const ref = { uid: messages[0].uid, uidValidity };
    expect((await ok('read', ref)).text.trim()).toBe('Please confirm.');
    expect(await box.messages()).toMatchObject([{ flags: [] }, { flags: [] }]);

    await ok('reply', { ...ref, text: 'Confirmed.' });
    expect(mail.received.at(-1)).toMatchObject({ from: box.address, to: ['ann@example.org'] });
    expect(await ok('mark', { ...ref, read: true, flagged: true })).toEqual({ read: true, flagged: true });
    await ok('create_folder', { path: 'Счета & Co' });
    const moved = await ok('move', { ...ref, destination: 'Счета & Co' });
    expect(await ok('mark', { ...moved, flagged: false })).toEqual({ read: true, flagged: false });
    expect([await subjects(box), await subjects(box, 'Счета & Co')]).toEqual([['Lunch'], ['Invoice 7']]);
    expect(await callLog(admin, agent)).toEqual(
      ['search', 'read', 'reply', 'mark', 'create_folder', 'move', 'mark'].map(
        (name) => `mail__${name} ALLOW SUCCEEDED`,
      ),
    );
  });

  test('the tools are offered only with an account, each has a switch, and none deletes', async () => {
    const { admin, agent, client, fails } = await desk();
    const offered = async () => (await client.names()).filter((name) => name.startsWith('mail__'));
    const { nodes } = await admin.run('{ tools(first: 100) { nodes { name } } }');
    const listed = nodes.map(({ name }) => name).filter((name) => name.startsWith('mail__'));
    expect((await offered()).sort()).toEqual(listed.sort());
    const overGraphql = async () => JSON.stringify(await agent.run('{ tools(first: 100) { nodes { name } } }'));
    expect(await overGraphql()).toContain('mail__read');
    expect(listed.join()).not.toMatch(/delete|expunge|trash/);

    await admin.setToolEnabled('mail__search', false, agent);
    expect(await fails('search')).toMatch(/switched off/);
    await kit.assignAccount(admin, agent, null);
    expect(await offered()).toEqual([]);
    expect(await overGraphql()).not.toContain('mail__');
    expect(await fails('list_folders')).toMatch(/no mail account/);
  });

  test('reading gives text for HTML, and is bounded', async () => {
    const { box, ok } = await desk();
    const headers = ['Content-Type: text/html; charset=iso-8859-1', 'Content-Transfer-Encoding: quoted-printable'];
    const html = await box.deliver(
      message('HTML', { headers, body: '<style>p{}</style><p>Gr=FC=DFe &amp; <b>so</b>' }),
    );
    expect(await ok('read', html)).toMatchObject({ text: 'Grüße & so', truncated: false });
    const deep = await box.deliver(message('Deep', { headers, body: `top${'<div>\r\n'.repeat(20_000)}` }));
    expect((await ok('read', deep)).text).toMatch(/^top/);
    expect((await ok('read', await box.deliver('Subject: Empty\r\n\r\n'))).text).toBe('');

    const lines = `${'x'.repeat(70)}\r\n`.repeat(20_000);
    const body = `--b\r\nContent-Disposition: attachment; filename=a.txt\r\n\r\n${lines}--b\r\n\r\nStart ${lines}--b--`;
    const big = await ok(
      'read',
      await box.deliver(message('Big', { headers: ['Content-Type: multipart/mixed; boundary=b'], body })),
    );
    expect(big).toMatchObject({
      truncated: true,
      attachments: [{ name: 'a.txt' }],
      text: expect.stringMatching(/^Start/),
    });
    expect(big.text).toHaveLength(20_000);
  });

  test('HTML keeps its cells apart and its letter case, and its text does not grow with nesting', async () => {
    const { box, ok } = await desk();
    const read = async (body) => {
      const ref = await box.deliver(message('HTML', { headers: ['Content-Type: text/html'], body }));
      return ok('read', { ...ref, maxCharacters: 100_000 });
    };
    const lines = async (body) => (await read(body)).text.split(/\n+/);
    expect(
      await lines(`<title>Hidden</title><body><h1>Code aB3x</h1>
        <table><tr><th>Qty</th> <th>Price</th><tr><td>1</td><td>20</td><tr><td></td><td>40</td></table>
        <dl><dt>5<dd>6</dl><ol type=i start=100000><li>Ask<li><a href="https://example.org/pay">Pay</a></ol>
        <blockquote>Earlier</blockquote></body>Footer`),
    ).toEqual([
      ...['Code aB3x', 'Qty | Price', '1 | 20', '| 40', '5', '6', '100000. Ask'],
      ...['100001. Pay [https://example.org/pay]', '[quote]', 'Earlier', '[end of quote]', 'Footer'],
    ]);
    for (const opening of ['<blockquote>', '<ul><li>']) {
      const { text, truncated } = await read(`${opening.repeat(90)}<pre>${'x\r\n'.repeat(2000)}`);
      expect([text.match(/x/g).length, truncated]).toEqual([2000, false]);
    }
    for (const body of [`top${'<font>'.repeat(300)}end`, `top${'<i></i>'.repeat(20_000)}end`]) {
      expect(await read(body)).toMatchObject({ text: expect.not.stringContaining('end'), truncated: true });
    }
  });

  test('reading gives every inline text, in order, and one of each set of alternatives', async () => {
    const { box, ok } = await desk();
    const part = (type, body) => `Content-Type: ${type}\r\n\r\n${body}`;
    const multi = (kind, ...parts) =>
      part(
        `multipart/${kind}; boundary=${kind}`,
        `${parts.map((one) => `--${kind}\r\n${one}\r\n`).join('')}--${kind}--`,
      );
    const read = async (source) =>
      ok('read', await box.deliver(`Subject: Parts\r\nMIME-Version: 1.0\r\n${source}\r\n`));
    const [plain, html] = [(text) => part('text/plain', text), (text) => part('text/html', `<p>${text}`)];

    expect(
      await read(multi('mixed', plain('Pay this:'), part('image/png; name=a.png', 'x'), plain('Not yet.'))),
    ).toMatchObject({
      text: 'Pay this:\n\nNot yet.',
      attachments: [{ name: 'a.png' }],
      truncated: false,
    });
    expect((await read(multi('mixed', html('News'), plain('List footer')))).text).toBe('News\n\nList footer');
    expect(await read(multi('mixed', multi('alternative', html('Rich'), plain('Plain')), plain('End')))).toMatchObject({
      text: 'Plain\n\nEnd',
      attachments: [],
    });
    expect((await read(multi('alternative', plain(' '), multi('related', html('Rich'))))).text).toBe('Rich');
    expect(await read(multi('mixed', ...Array(30).fill(plain('More'))))).toMatchObject({ truncated: true });
  });

  test('parallel calls stay within the connections that a server allows', async () => {
    const { box, ok } = await desk();
    const ref = await box.deliver(message('Popular'));
    expect(await parallel(40, async () => (await ok('read', ref)).subject)).toEqual(Array(40).fill('Popular'));
  });

  test('a server with no connection to spare is not said to refuse the secret', async () => {
    const { box, fails } = await desk(await otherServer({ connections: 1 }));
    const said = await soon(() => box.imap(() => fails('list_folders')));
    expect(said).toMatch(/too many connections/);
  });

  test('odd folder names, phrases and dates are searched as they are', async () => {
    const { box, ok } = await desk();
    const destination = '100% done';
    await create(box, destination);
    const phrases = ['\\Seen', 'NIL', '50%', '"q"', '(a', '{3}', '[x]', 'Grüße', '*'];
    for (const phrase of phrases) await ok('move', { ...(await box.deliver(message(phrase))), destination });
    const found = async (more) => (await ok('search', { folder: destination, ...more })).messages.map((m) => m.subject);
    for (const subject of phrases) expect(await found({ subject })).toEqual([subject]);
    expect(await found({ since: '1970-01-01', before: '2099-01-01' })).toHaveLength(phrases.length);
    expect(await found({ since: '1900-01-01' })).toHaveLength(phrases.length);
    expect(await found({ before: '1900-01-01' })).toEqual([]);
  });

  test('searching 20,000 messages fetches only the page asked for', async () => {
    const { box, ok } = await desk();
    const folder = box.maildir('cur');
    box.maildir('new');
    box.maildir('tmp');
    for (let i = 1; i <= 20_000; i++) writeFileSync(join(folder, `${1e9 + i}.test:2,`), message(`Number ${i}`));
    const first = await ok('search', { limit: 3 });
    const second = await ok('search', { limit: 2, beforeUid: first.nextBeforeUid });
    expect(first.total).toBe(20_000);
    expect([...first.messages, ...second.messages].map(({ uid }) => uid)).toEqual([
      20_000, 19_999, 19_998, 19_997, 19_996,
    ]);
    await soon(() =>
      expect(
        box
          .commands()
          .match(/(?<=FETCH )\S+/g)
          .sort(),
      ).toEqual(['19996,19997', '19998,19999,20000']),
    );
  }, 90_000);

  test('trash-like destinations are refused', async () => {
    const { box, ok, fails } = await desk();
    const made = [
      'Papierkorb',
      'Корзина',
      'INBOX.Trash.Old',
      'Attic.2020',
      'my SPAM',
      'Éléments supprimés',
      'Bin',
      'Poubelle',
      'Lomtár.2020',
      'Önemsiz E-posta',
      'Wiadomości-śmieci',
      'Unerwünscht',
      'Tr\u200bash',
    ];
    await create(box, ...made, 'Cabinet', 'Attics');
    const ref = await box.deliver(message('Keep'));
    for (const path of [...made, 'Trash', 'Attic', 'attic', 'Maybe', 'Maybe.New', 'Ｊｕｎｋ']) {
      expect(await fails('move', { ...ref, destination: path })).toMatch(/counts as trash/);
      expect(await fails('create_folder', { path })).toMatch(/counts as trash/);
    }
    // Корзина in modified UTF-7, and other spellings that a server might resolve.
    for (const destination of ['&BBoEPgRABDcEOAQ9BDA-', './Attic', '~/Attic']) {
      expect(await fails('move', { ...ref, destination })).toMatch(/no folder/);
    }
    expect(await fails('move', { ...ref, destination: 'A\r\nB' })).toMatch(/control characters/);
    const { folders } = await ok('list_folders');
    const open = folders.filter(({ acceptsMoves }) => acceptsMoves).map(({ path }) => path);
    expect(open.sort()).toEqual(['Attics', 'Cabinet', 'Drafts', 'INBOX', 'Sent']);
    expect(await subjects(box)).toEqual(['Keep']);
    await ok('move', { ...(await box.deliver(message('Rescued'), 'Attic')), destination: 'inbox' });
  });

  test("a folder is judged with the server's prefix and delimiter", async () => {
    const { box, ok, fails } = await desk(await otherServer({ namespace: 'prefix = INBOX/\nseparator = /' }));
    await create(box, 'Attic/Old', 'Work');
    const ref = await box.deliver(message('Keep'));
    for (const destination of ['Attic', 'INBOX/Attic', 'Attic/Old']) {
      expect(await fails('move', { ...ref, destination })).toMatch(/"INBOX\/Attic.*counts as trash/);
    }
    expect(await ok('move', { ...ref, destination: 'Work' })).toMatchObject({ folder: 'INBOX/Work' });
  });

  test('only the operator lifts that guard, and a filter is judged again when it runs', async () => {
    const own = await startGateway({ CHECKREIN_MAIL_ALLOW_TRASH: 'first' });
    onTestFinished(() => own.remove());
    const { admin, agent, box, ok } = await desk(mail, own.admin);
    await ok('move', { ...(await box.deliver(message('Old'))), destination: 'Trash' });
    await ok('manage_filters', { action: 'add', subject: 'New', destination: 'Attic' });
    await Promise.all(own.servers.map((server) => server.stop()));

    await box.deliver(message('New'));
    await own.withSql((sql) => sql`update mail_sweeps set due_at = now()`);
    const again = admin.on((await own.start({ CHECKREIN_ALLOW_HOSTS: '127.0.0.1' })).url);
    await soon(async () => {
      const { nodes } = await again.run('{ mailAccounts { nodes { filters { nodes { problem } } } } }');
      expect(nodes[0].filters.nodes[0].problem).toMatch(/counts as trash/);
    });
    expect((await callLog(again, agent)).at(-1)).toBe('mail__move ALLOW FAILED');
    expect([await subjects(box), await subjects(box, 'Trash')]).toEqual([['New'], ['Old']]);
  }, 90_000);

  test.each([
    ['MOVE', 'IMAP4rev1 NAMESPACE MOVE', ['UID MOVE 2']],
    ['UIDPLUS', 'IMAP4rev1 NAMESPACE UIDPLUS', ['UID COPY 2', 'UID STORE 2', 'UID EXPUNGE 2']],
    ['neither', 'IMAP4rev1 NAMESPACE', null],
  ])('with %s, a move leaves mail that is marked deleted alone', async (_, capabilities, commands) => {
    const { box, ok, fails } = await desk(await otherServer({ capabilities }));
    await create(box, 'Work');
    await box.deliver(message('Marked by its owner'), 'INBOX', ['\\Deleted']);
    const move = { ...(await box.deliver(message('Moving'))), destination: 'Work' };
    if (commands) await ok('move', move);
    else expect(await fails('move', move)).toMatch(/neither MOVE nor UIDPLUS/);
    expect(await subjects(box)).toEqual(['Marked by its owner', ...(commands ? [] : ['Moving'])]);
    expect(await box.messages('Work')).toMatchObject(commands ? [{ subject: 'Moving', flags: [] }] : []);
    expect(box.commands().match(/(UID )?\b(MOVE|COPY|STORE|EXPUNGE|CLOSE|DELETE)\b( \d+)?/g)).toEqual(commands);
  });

  test("a missing message, a stale UIDVALIDITY and a server's refusal are errors", async () => {
    const { box, fails } = await desk();
    const ref = await box.deliver(message('Here'));
    for (const [name, more] of Object.entries({ read: {}, mark: { read: true }, move: { destination: 'Drafts' } })) {
      expect(await fails(name, { ...ref, ...more, uid: 99 })).toMatch(/no message/);
      expect(await fails(name, { ...ref, ...more, uidValidity: ref.uidValidity + 1 })).toMatch(/stale/);
      expect(await fails(name, { ...ref, ...more, folder: 'Nowhere' })).toMatch(/server refused/);
    }
    expect(await fails('create_folder', { path: 'a'.repeat(400) })).toMatch(/server refused/);
    expect(await fails('mark', { ...ref, read: true, deleted: true })).toMatch(/deleted/);
    expect(await box.messages()).toMatchObject([{ subject: 'Here', flags: [] }]);
  });

  test("a filter files new mail as its agent's calls, once, and idles while that is stopped", async () => {
    const [{ admin, agent, box, ok, fails }, running] = await Promise.all([desk(), desk()]);
    await Promise.all([create(box, 'Bills'), create(running.box, 'Bills')]);
    await box.deliver(message('Bill 0'));
    const filter = { action: 'add', subject: 'bill', destination: 'Bills' };
    expect(await fails('manage_filters', { ...filter, destination: 'Attic' })).toMatch(/counts as trash/);
    const { id } = await ok('manage_filters', filter);
    await box.deliver(message('Other'));
    await box.deliver(message('Bill 1'));
    const moves = async () => (await callLog(admin, agent)).filter((line) => line.startsWith('mail__move'));
    await soon(async () => expect(await moves()).toEqual(['mail__move ALLOW SUCCEEDED']));

    await admin.intervene('pause', agent);
    await box.deliver(message('Bill 2'));
    // Another agent's filter shows that sweeps have come and gone.
    await running.ok('manage_filters', filter);
    for (const filed of [1, 2]) {
      await running.box.deliver(message('Bill'));
      await soon(async () => expect(await subjects(running.box, 'Bills')).toHaveLength(filed));
    }
    expect(await moves()).toHaveLength(1);
    await admin.intervene('resume', agent);
    await soon(async () => expect(await moves()).toEqual(Array(2).fill('mail__move ALLOW SUCCEEDED')));
    expect([await subjects(box), await subjects(box, 'Bills')]).toEqual([
      ['Bill 0', 'Other'],
      ['Bill 1', 'Bill 2'],
    ]);

    expect(await running.fails('manage_filters', { action: 'remove', id })).toMatch(/no filter/);
    await ok('manage_filters', { action: 'remove', id });
    expect(await ok('list_filters')).toEqual({ filters: [] });
  });

  test("a filter's move waits for its approval", async () => {
    const { admin, agent, box, ok } = await desk();
    await ok('manage_filters', { action: 'add', from: 'ann@', destination: 'Drafts' });
    await admin.setCell(agent, 'record_data', 'ASK');
    await box.deliver(message('Held'));
    const id = await soon(async () => (await ok('list_filters')).filters[0].problem.match(/apr_\w+/)[0]);
    expect(await subjects(box)).toEqual(['Held']);
    await admin.run('mutation($id: ID!) { approveCall(id: $id) { id } }', { id });
    await soon(async () => expect(await subjects(box, 'Drafts')).toEqual(['Held']));
  });

  test('a later filter leaves alone what an earlier one is waiting to move', async () => {
    const { admin, agent, box, ok } = await desk();
    await create(box, 'Bills', 'Rest');
    await ok('manage_filters', { action: 'add', subject: 'bill', destination: 'Bills' });
    await ok('manage_filters', { action: 'add', from: 'ann@', destination: 'Rest' });
    await admin.setCell(agent, 'record_data', 'ASK');
    await admin.intervene('pause', agent);
    for (const subject of ['Bill 1', 'Bill 2', 'Lunch']) await box.deliver(message(subject));
    await admin.intervene('resume', agent);
    const id = await soon(async () => (await ok('list_filters')).filters[1].problem.match(/apr_\w+/)[0]);
    await admin.run('mutation($id: ID!) { approveCall(id: $id) { id } }', { id });
    await soon(async () => expect(await subjects(box, 'Rest')).toHaveLength(1));
    expect(await subjects(box, 'Rest')).toEqual(['Lunch']);
    await admin.setCell(agent, 'record_data', 'ALLOW');
    await soon(async () => expect(await subjects(box, 'Bills')).toEqual(['Bill 1', 'Bill 2']));
  });

  test('an account is tested when it is saved', async () => {
    const add = (more) => kit.addAccount(gateway.admin, { ...mail.input(), ...more });
    const { imap, smtp } = mail.input();
    const starttls = { ...imap, port: mail.ports.STARTTLS, tls: 'STARTTLS' };
    const plain = await otherServer({ smtp: { disabledCommands: ['STARTTLS'], allowInsecureAuth: true } });
    for (const [more, field, why] of [
      [{ password: 'wrong' }, 'imap', /refused the user/],
      [{ password: null }, 'password', /required/],
      [{ caCertificate: null }, 'imap', /self.signed/],
      [{ caCertificate: null, imap: starttls }, 'imap', /self.signed/],
      [{ imap: { ...imap, host: 'localhost' } }, 'imap', /altnames|not a public/],
      [{ smtp: { ...smtp, port: plain.input().smtp.port } }, 'smtp', /STARTTLS/],
      [{ smtp: (await otherServer({})).input().smtp }, 'smtp', /certificate/],
      [{ address: 'a@example.com, b@example.com' }, 'address', /plain address/],
    ]) {
      expect(await refusal(add(more))).toMatchObject({ field, message: expect.stringMatching(why) });
    }
    const { address } = await add({ imap: starttls });
    expect(await refusal(add({ address }))).toMatchObject({ code: 'CONFLICT' });
  });

  test('a server that the operator has not listed is refused', async () => {
    const admin = await createOrganization(NODES[0]);
    const input = mail.input();
    for (const host of ['127.0.0.1', 'localhost']) {
      for (const [tls, port] of Object.entries(mail.ports)) {
        const added = kit.addAccount(admin, { ...input, imap: { ...input.imap, host, tls, port } });
        expect((await refusal(added)).message).toMatch(/not a public address/);
      }
    }
  });

  test('a secret is never shown, and never follows a new server', async () => {
    const { admin, box, ok } = await desk();
    const update = (input) => kit.updateAccount(admin, box.id, input);
    const imap = { ...box.input.imap, port: mail.ports.STARTTLS, tls: 'STARTTLS' };
    for (const input of [{ imap }, { smtp: { ...box.input.smtp, host: 'localhost' } }, { caCertificate: null }]) {
      expect(await refusal(update(input))).toMatchObject({ field: 'password' });
    }
    await update({ imap, password: PASSWORD });
    await update({ sendLimit: 3, imap });
    await ok('list_folders');
    const query = `query($id: ID!) {
      node(id: $id) { ... on MailAccount { sendLimit imap { tls } agents { nodes { mailAccount { id } } } } }
      events(first: 100, types: [MAIL_ACCOUNT_ADDED, MAIL_ACCOUNT_UPDATED]) { nodes { before after } }
    }`;
    const { data, errors } = await admin.send(query, { id: box.id });
    expect(errors).toBeUndefined();
    expect(data.node).toEqual({
      sendLimit: 3,
      imap: { tls: 'STARTTLS' },
      agents: { nodes: [{ mailAccount: { id: box.id } }] },
    });
    expect(JSON.stringify(data.events)).toContain(box.address);
    expect(JSON.stringify(data.events)).not.toContain(PASSWORD);
  });

  test('OAuth 2 tokens are renewed when they run out, with the newest refresh token', async () => {
    const presented = [];
    const provider = createServer(async (request, response) => {
      presented.push(new URLSearchParams(`${Buffer.concat(await request.toArray())}`).get('refresh_token'));
      const { length } = presented;
      response.end(
        JSON.stringify({ access_token: PASSWORD, refresh_token: `r${length}`, expires_in: length < 3 ? 1 : 3600 }),
      );
    }).listen(0, '127.0.0.1');
    onTestFinished(() => void provider.close());
    await once(provider, 'listening');
    const { admin, box, ok } = await desk();
    const oauth = { tokenUrl: `http://127.0.0.1:${provider.address().port}/`, clientId: 'client', refreshToken: 'r0' };
    await kit.updateAccount(admin, box.id, { oauth });
    await ok('list_folders');
    await ok('list_folders');
    expect(presented).toEqual(['r0', 'r1', 'r2']);
  });

  test('parallel calls on two nodes present a refresh token once', async () => {
    const presented = [];
    let lifetime = 1;
    const provider = createServer(async (request, response) => {
      presented.push(new URLSearchParams(`${Buffer.concat(await request.toArray())}`).get('refresh_token'));
      const answer = { access_token: PASSWORD, refresh_token: `r${presented.length}`, expires_in: lifetime };
      setTimeout(() => response.end(JSON.stringify(answer)), 200);
    }).listen(0, '127.0.0.1');
    onTestFinished(() => void provider.close());
    await once(provider, 'listening');
    const { admin, agent, box } = await desk();
    const oauth = { tokenUrl: `http://127.0.0.1:${provider.address().port}/`, clientId: 'client', refreshToken: 'r0' };
    await kit.updateAccount(admin, box.id, { oauth });
    lifetime = 3600;
    const client = await mcpClient(agent, { nodes: gateway.nodes });
    const results = await parallel(8, () => client.call('mail__list_folders'));
    expect(results.filter(({ isError }) => isError)).toEqual([]);
    expect(presented).toEqual(['r0', 'r1', 'r2']);
  });
});

import { once } from 'node:events';
import { createServer } from 'node:http';
import { request } from 'undici';
import timers from 'undici/lib/util/timers.js';
import { expect, onTestFinished, test } from 'vitest';
import { isPublic, parseAllowedHost } from '../../src/common/outbound/addresses.ts';
import { Outbound } from '../../src/common/outbound.ts';
import { readConfig } from '../../src/config.ts';
import { receiver } from '../kit/notifications.ts';

const FIRST = `org_${'1'.repeat(26)}`;
const SECOND = `org_${'2'.repeat(26)}`;
const REFUSED = { message: expect.stringContaining('CHECKREIN_ALLOW_HOSTS') };

function outbound(list = '') {
  const guard = new Outbound(readConfig({ CHECKREIN_ALLOW_HOSTS: list }).allowHosts, FIRST);
  onTestFinished(() => guard.close());
  return guard;
}

test('only public addresses pass, however they are wrapped', () => {
  const closed = `0.0.0.0 127.0.0.1 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 168.63.129.16 192.0.0.192
    198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fec0::1 fd00:ec2::254 ff02::1 2001::1
    2001:db8::1 ::ffff:127.0.0.1 ::ffff:a00:1 ::7f00:1 ::ffff:0:a00:1 64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:7f00:1::`;
  const open = '8.8.8.8 172.32.0.1 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808 2002:808:808::1';
  expect(closed.split(/\s+/).filter(isPublic)).toEqual([]);
  expect(open.split(' ').filter(isPublic)).toEqual(open.split(' '));
});

test.for([
  ['Mail.Internal', 'mail.internal', '10.0.0.1', 25, true],
  ['mail.internal', 'xmail.internal', '10.0.0.1', 25, false],
  ['mail.internal:25', 'mail.internal', '10.0.0.1', 26, false],
  ['10.0.0.0/8', 'any', '::ffff:10.2.3.4', 80, true],
  ['10.0.0.0/8', 'any', '192.168.0.1', 80, false],
  ['10.0.0.1', 'any', '10.0.0.2', 80, false],
  ['[::1]:80', '::1', '::1', 80, true],
  ['fd00::/8', 'any', 'fd12::1', 80, true],
])('the entry %s, for %s at %s port %i: %s', ([entry, host, address, port, expected]) => {
  expect(parseAllowedHost(entry).covers(host, address, port)).toBe(expected);
});

test.for(['http://host', '*', '10.1', '10.0.0.0/33', 'host:0', 'org_x=host'])('the entry %s is refused', (entry) => {
  expect(() => readConfig({ CHECKREIN_ALLOW_HOSTS: entry })).toThrow(`CHECKREIN_ALLOW_HOSTS must list`);
});

test('loopback is refused before any connection, by address or by name', async () => {
  const { port, server } = await receiver();
  let connections = 0;
  server.on('connection', () => connections++);
  const egress = outbound().for(FIRST);
  for (const host of ['127.0.0.1', 'localhost', '2130706433', '[::ffff:127.0.0.1]']) {
    for (const scheme of ['http', 'https']) {
      await expect(egress.fetch(`${scheme}://${host}:${port}`), host).rejects.toMatchObject({ cause: REFUSED });
    }
    await expect(egress.connect(host, port), host).rejects.toMatchObject(REFUSED);
  }
  expect(connections).toBe(0);
});

test('an entry serves one organization, and redirects are not followed', async () => {
  const target = await receiver();
  const { url, port } = await receiver((response) => response.writeHead(307, { location: target.url }).end());
  const guard = outbound(`127.0.0.1, ${SECOND}=localhost:${target.port}`);
  expect((await guard.for(FIRST).fetch(url, { redirect: 'follow' })).status).toBe(307);
  expect(target.requests).toEqual([]);
  (await guard.for(FIRST).connect('127.0.0.1', port)).destroy();
  await expect(guard.for(SECOND).fetch(url)).rejects.toMatchObject({ cause: REFUSED });
  await expect(guard.for(SECOND).connect('localhost', port)).rejects.toMatchObject(REFUSED);
  expect((await guard.for(SECOND).fetch(`http://localhost:${target.port}`)).status).toBe(200);
});

test('only the patient pool outlasts ten silent minutes, before its headers or after', async () => {
  const server = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const egress = outbound('127.0.0.1').for(FIRST);
  async function silence(fetch, afterHeaders) {
    const reply = fetch(`http://127.0.0.1:${server.address().port}`);
    const text = reply.then((response) => response.text()).catch(({ cause }) => cause.code);
    const [, response] = await once(server, 'request');
    if (afterHeaders) {
      response.flushHeaders();
      await reply;
    }
    // undici's own clock: one tick starts its timers, and the next passes them.
    for (const ms of [0, 600_000]) timers.tick(ms);
    response.end('late');
    return text;
  }
  expect(await silence(egress.fetch, false)).toBe('UND_ERR_HEADERS_TIMEOUT');
  expect(await silence(egress.fetch, true)).toBe('UND_ERR_BODY_TIMEOUT');
  const patiently = async (url) => (await request(url, { dispatcher: egress.patient })).body;
  expect([await silence(patiently, false), await silence(patiently, true)]).toEqual(['late', 'late']);
});

import { once } from 'node:events';
import { connect } from 'node:net';
import WebSocket from 'ws';
import { quantile } from './report.ts';

const SECONDS = Number(process.env.BENCH_SECONDS ?? 3);

/** One request at a time on one connection. Lean, since it shares the processors with what it measures. */
export interface Connection {
  send(answered: (text: string) => void): void;
  close(): void;
}

export function httpRequest(url: string, body: unknown, key?: string) {
  const { host, pathname } = new URL(url);
  const text = JSON.stringify(body);
  const authorization = key ? `authorization: Bearer ${key}\r\n` : '';
  const head = `POST ${pathname} HTTP/1.1\r\nhost: ${host}\r\ncontent-type: application/json\r\n${authorization}`;
  return Buffer.from(`${head}content-length: ${Buffer.byteLength(text)}\r\n\r\n${text}`);
}

export async function httpConnection(url: string, nextRequest: () => Buffer): Promise<Connection> {
  const { hostname, port } = new URL(url);
  let unread = '';
  let answered: (text: string) => void;
  const callback = (size: number, buffer: Buffer) => {
    unread += buffer.toString('latin1', 0, size);
    const start = unread.indexOf('\r\n\r\n') + 4;
    if (start < 4 || unread.length < start + Number(/content-length: (\d+)/i.exec(unread)[1])) return;
    const body = unread.slice(start);
    unread = '';
    answered(body);
  };
  const socket = connect({
    host: hostname,
    port: Number(port),
    noDelay: true,
    onread: { buffer: Buffer.alloc(65536), callback },
  });
  await once(socket, 'connect');
  return {
    send(then) {
      answered = then;
      socket.write(nextRequest());
    },
    close: () => socket.destroy(),
  };
}

export async function openSocket(url: string, key: string) {
  const socket = new WebSocket(`${url.replace('http', 'ws')}/graphql`, 'graphql-transport-ws');
  await once(socket, 'open');
  socket.send(JSON.stringify({ type: 'connection_init', payload: { authorization: `Bearer ${key}` } }));
  await once(socket, 'message');
  return socket;
}

/** `nextPayload` gives JSON text. */
export async function socketConnection(url: string, key: string, nextPayload: () => string): Promise<Connection> {
  const socket = await openSocket(url, key);
  let id = 0;
  let answered: (text: string) => void;
  socket.on('message', (data) => {
    const text = data.toString();
    if (!text.endsWith('"complete"}')) answered(text);
  });
  return {
    send(then) {
      answered = then;
      socket.send(`{"id":"${++id}","type":"subscribe","payload":${nextPayload()}}`);
    },
    close: () => socket.terminate(),
  };
}

/** Keeps every connection busy for a while. Each answer must hold `perAnswer` outcomes. */
export async function load(connections: number, open: (i: number) => Promise<Connection>, perAnswer = 1) {
  const opened = await Promise.all(Array.from({ length: connections }, (_, i) => open(i)));
  const latencies = [];
  const start = performance.now();
  const drive = (connection: Connection) =>
    new Promise<void>((resolve, reject) => {
      let sent = performance.now();
      const answered = (text: string) => {
        const now = performance.now();
        if (text.includes('"errors"') || !text.includes('"outcome"')) return reject(new Error(text));
        latencies.push(now - sent);
        if (now - start > SECONDS * 1000) return resolve();
        sent = now;
        connection.send(answered);
      };
      connection.send(answered);
    });
  await Promise.all(opened.map(drive));
  const seconds = (performance.now() - start) / 1000;
  for (const connection of opened) connection.close();
  const answers = latencies.length * perAnswer;
  return { answers, rate: answers / seconds, p50: quantile(latencies, 0.5), p99: quantile(latencies, 0.99) };
}

import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/** A way to a server that can be cut, or can stall in silence. When `deaf`, only its answers stall. */
export async function proxyTo(url: string) {
  const target = new URL(url);
  const sockets = new Set();
  let state = 'open';
  const servers = new WeakSet();
  const apply = (socket) => {
    const deaf = servers.has(socket) ? 'pause' : 'resume';
    socket[{ open: 'resume', stalled: 'pause', cut: 'destroy', deaf }[state]]();
  };
  const set = (next) => {
    state = next;
    sockets.forEach(apply);
  };
  const relay = (from, to) => {
    sockets.add(from);
    from.on('data', (data) => to.write(data)).on('error', () => {});
    from.on('close', () => sockets.delete(from) && to.destroy());
    apply(from);
  };
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ port: Number(target.port || 5432), host: target.hostname, noDelay: true });
    servers.add(far);
    relay(near, far);
    relay(far, near);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    set('cut');
    server.close();
  });
  return { set, url: Object.assign(new URL(target), { host: `127.0.0.1:${server.address().port}` }).href };
}

import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createFleet, inChunks } from './kit/fleet.ts';
import { openSocket } from './kit/load.ts';
import { interleave, median, table } from './kit/report.ts';
import { memoryOf } from './kit/server.ts';

const SUBSCRIBERS = 5000;

const BARE = 'A bare ws broadcast';

/** Connects the subscribers. The result times an action until the last of them has heard `expected`. */
async function audience(url: string, agents, query: string) {
  let hear = (_: Buffer) => {};
  const sockets = await inChunks(SUBSCRIBERS, async (i) => {
    const socket = await openSocket(url, agents[i].key);
    socket.send(JSON.stringify({ id: '1', type: 'subscribe', payload: { query } }));
    await once(socket, 'message');
    return socket.on('message', (data: Buffer) => hear(data));
  });
  return {
    close: () => Promise.all(sockets.map((socket) => once(socket, 'close', socket.terminate()))),
    async time(act: () => Promise<unknown>, expected: string) {
      let heard = 0;
      const all = new Promise<number>((resolve) => {
        hear = (data) => {
          assert(data.includes(expected));
          if (++heard === SUBSCRIBERS) resolve(performance.now());
        };
      });
      const start = performance.now();
      await act();
      return (await all) - start;
    },
  };
}

export async function run(url: string, _, server) {
  const { admin, agents } = await createFleet(url, SUBSCRIBERS);
  const child = fork(new URL('kit/bare-broadcast.ts', import.meta.url));
  const bareUrl = `http://127.0.0.1:${(await once(child, 'message'))[0]}`;
  const bare = await audience(bareUrl, agents, '');
  const body = '{"id":"1","type":"next","payload":{"data":{"pauseAll":{"paused":true,"reason":"Drill"}}}}';

  const rows = [];
  for (const [name, query] of [
    ['pauseAll subscribers', 'subscription { pauseAll { paused reason } }'],
    ['Different agents on agentControl', 'subscription { agentControl { mayRun reason intervention { id } } }'],
  ]) {
    const before = await memoryOf(server);
    const subscribers = await audience(url, agents, query);
    const heap = ((await memoryOf(server)).heapUsed - before.heapUsed) / SUBSCRIBERS / 1024;
    const results = await interleave(
      {
        [BARE]: () => bare.time(() => fetch(bareUrl, { method: 'POST', body }), 'Drill'),
        async [name]() {
          const elapsed = await subscribers.time(() => admin.pauseAll('Drill'), 'Drill');
          await subscribers.time(() => admin.resumeAll(), '"reason":null');
          return elapsed;
        },
      },
      15,
    );
    const [own, baseline] = [median(results[name]), median(results[BARE])];
    rows.push([name, own, baseline, own / baseline, heap]);
    await subscribers.close();
  }
  child.kill();
  table(
    'From sending pauseAll to the last of 5,000 sockets',
    ['Who', 'ms', `${BARE}, ms`, 'Ratio', 'KiB of heap each'],
    rows,
  );
}

import { Duplex } from 'node:stream';
import type { MessagePort } from 'node:worker_threads';

/** A socket whose other end is a thread. Each write arrives there in one piece. */
export function portSocket(port: MessagePort): Duplex {
  const socket = new Duplex({
    read() {},
    write(chunk: Buffer, _encoding, done) {
      // A copy, because the chunk may be a view of a larger buffer that is still in use.
      const bytes = new Uint8Array(chunk);
      port.postMessage(bytes, [bytes.buffer]);
      done();
    },
    destroy(error, done) {
      port.close();
      done(error);
    },
  });
  socket.on('finish', () => socket.destroy());
  port.on('message', (bytes: Uint8Array) => socket.push(bytes));
  port.on('close', () => socket.destroy());
  return socket;
}

import type { Readable } from 'node:stream';

/** A stream's text. It listens for events, since a stream's iterator is slow to start in a short-lived process. */
export const readText = (stream: Readable, onSize?: (bytes: number) => void) =>
  new Promise<string>((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    stream.on('error', reject).on('end', () => resolve(Buffer.concat(chunks).toString()));
    stream.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      onSize?.(size);
    });
  });

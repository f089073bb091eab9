import { createReadStream } from 'node:fs';
import { PassThrough, type Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { z } from 'zod';
import { SetupError } from '../../common/errors.ts';
import { rootCause } from '../../common/logger.ts';

export const FORMAT = 1;

const versioned = z.object({ checkreinBackup: z.int() });

const headerSchema = versioned.extend({
  release: z.string(),
  takenAt: z.string(),
  /** How many migrations the database had, and the last one's stamp. */
  migration: z.object({ level: z.int().positive(), stamp: z.number() }),
  /** Set if the backup holds sealed values. */
  secret: z.object({ proof: z.string().optional() }).optional(),
});

const markSchema = z.union([
  z.object({ table: z.string(), columns: z.array(z.string()) }),
  z.object({ totalRows: z.int() }),
]);

export type Header = z.infer<typeof headerSchema>;

/** What stands between the rows: the start of a table, or the end of the file. */
export type Mark = z.infer<typeof markSchema>;

export const asLine = (value: Header | Mark) => `${JSON.stringify(value)}\n`;

/** JSON Lines in gzip, whose checksum and length show damage. */
export const writeBackup = (output: Writable, text: AsyncIterable<string>) =>
  pipeline(text, createGzip({ level: 3 }), output);

/** Not readline, which also ends a line at U+2028. */
async function* readLines(path: string) {
  const text = new PassThrough({ encoding: 'utf8' });
  // A failure reaches the loop below.
  pipeline(createReadStream(path), createGunzip({ chunkSize: 1 << 16 }), text).catch(() => {});
  let rest = '';
  for await (const chunk of text) {
    const lines: string[] = chunk.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    yield* lines;
  }
}

export const fromNewerRelease = () =>
  new SetupError('This backup was made by a newer release of Checkrein, so upgrade this one.');

function parseHeader(line: string) {
  const value: unknown = JSON.parse(line);
  if (versioned.parse(value).checkreinBackup > FORMAT) throw fromNewerRelease();
  return headerSchema.parse(value);
}

function unreadable(path: string, error: unknown) {
  if (error instanceof SetupError) return error;
  const { message } = rootCause(error);
  if (error instanceof Error && 'syscall' in error) return new SetupError(`Cannot read ${path}: ${message}.`);
  const reason = error instanceof z.ZodError || error instanceof SyntaxError ? 'a line is malformed' : message;
  return new SetupError(`${path} is cut short, damaged or not a backup: ${reason}.`);
}

/** Gives the header, then marks and rows. A row stays JSON text, which the database parses. */
export async function* readBackup(path: string): AsyncGenerator<Header | Mark | string> {
  let header: Header | undefined;
  let mark: Mark | undefined;
  let rows = 0;
  try {
    for await (const line of readLines(path)) {
      if (!header) {
        header = parseHeader(line);
        yield header;
      } else if (line.startsWith('[') && mark && 'table' in mark) {
        rows++;
        yield line;
      } else {
        mark = markSchema.parse(JSON.parse(line));
        yield mark;
      }
    }
    if (!mark || !('totalRows' in mark) || mark.totalRows !== rows) throw new Error('rows are missing');
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** Reads the file to its end, so that a bad one is refused before any database is opened. */
export async function checkBackup(path: string) {
  let header: unknown;
  for await (const entry of readBackup(path)) header ??= entry;
  return headerSchema.parse(header);
}

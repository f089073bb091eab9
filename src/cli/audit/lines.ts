import { createReadStream } from 'node:fs';
import { SetupError } from '../../common/errors.ts';

/** Far more than any entry takes. */
const MAX_LINE = 64 * 1024 * 1024;

async function* textsOf(file: string) {
  try {
    yield* createReadStream(file, 'utf8') as AsyncIterable<string>;
  } catch (error) {
    throw new SetupError(`Cannot read ${file} (${(error as NodeJS.ErrnoException).code}).`);
  }
  yield '\n';
}

/** The lines that hold something, with their numbers. Trimming takes a CR and a byte order mark too. */
export async function* linesOf(file: string) {
  let number = 0;
  let open = '';
  for await (const chunk of textsOf(file)) {
    const [first, ...others] = chunk.split('\n');
    open += first;
    if (open.length > MAX_LINE) throw new SetupError(`Line ${number + 1} of ${file} is longer than 64 MiB.`);
    for (const next of others) {
      const text = open.trim();
      open = next;
      number++;
      if (text) yield { number, text };
    }
  }
}

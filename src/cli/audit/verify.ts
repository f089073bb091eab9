import { SetupError } from '../../common/errors.ts';
import { type Break, ChainWalk, type ErasureCheck, type Link } from '../../db/chain.ts';
import { Erasures } from '../../features/audit/erasures.ts';
import { entryKind, type Header, headerSchema, rowOf } from '../../features/audit/format.ts';
import { type Format, show } from '../output.ts';
import { counted } from '../words.ts';
import { linesOf } from './lines.ts';
import { progress } from './progress.ts';

type Broken = Break & { line?: number };

/** Two for each key and each string. */
const quotesIn = (json: string) => json.replace(/\\.|[^"\\]+/g, '').length;

/** Of a repeated key only the last value would be checked, while a reader may go by the first. */
function parsed(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    const again = JSON.stringify(value);
    return again === text || quotesIn(again) === quotesIn(text) ? value : undefined;
  } catch {
    return undefined;
  }
}

function headerOf(file: string, text = '') {
  const { data } = headerSchema.safeParse(parsed(text));
  if (data) return data;
  throw new SetupError(
    /^"?entry"?[,;\t]/.test(text)
      ? `${file} is CSV, whose cells are changed to be safe in a spreadsheet and so no longer match their hashes. Export with --format jsonl.`
      : `${file} does not begin with the header line of \`checkrein audit export\`, in UTF-8.`,
  );
}

/** Follows the chain in a file to its first break, and shows `visit` each entry before that. */
async function walkFile(file: string, isLogged: ErasureCheck, visit: (row: Link) => void) {
  const lines = linesOf(file);
  const header = headerOf(file, (await lines.next()).value?.text);
  const { after, through, organizationId } = header;
  const walk = new ChainWalk(after, after === 0 ? '' : header.previousHash);
  const report = progress('Verified', through - after);
  const outcome = (broken: Broken | undefined) => ({ header, broken });
  for await (const { number: line, text } of lines) {
    const row = rowOf(parsed(text));
    const here = { sequence: walk.sequence + 1, line };
    if (!row) return outcome({ ...here, fault: 'the line is cut short, or is no entry as an export writes it' });
    const broken = walk.step(row, isLogged);
    if (broken) return outcome({ ...broken, line });
    if (row.organizationId !== organizationId || (entryKind(row) === 'event') !== (header.log === 'events')) {
      return outcome({ ...here, fault: 'it belongs to another log than the header names' });
    }
    visit(row);
    report(walk.sequence - after);
  }
  return outcome(walk.end(through, header.headHash));
}

const where = (file: string, { sequence, line, fault }: Broken) =>
  `${file} is broken at entry ${sequence}${line ? `, on line ${line}` : ''}: ${fault}.`;

async function readErasures(file: string) {
  const erasures = new Erasures();
  const { header, broken } = await walkFile(file, erasures.cover, (row) => erasures.note(row));
  if (header.log !== 'events') throw new SetupError(`--events needs an export of events, which ${file} is not.`);
  if (broken) throw new SetupError(where(file, broken));
  return { ...header, erasures };
}

async function examine(file: string, head: string | undefined, eventsFile: string | undefined) {
  const events = eventsFile === undefined ? undefined : await readErasures(eventsFile);
  let erased = 0;
  let notedAt: number | undefined;
  const isLogged: ErasureCheck = (event, decision) => {
    if (events && (event <= events.after || event > events.through)) {
      throw new SetupError(
        `Entry ${decision} names event ${event} for its erasure, which ${eventsFile} does not reach.`,
      );
    }
    erased++;
    return events?.erasures.cover(event, decision) ?? true;
  };
  const { header, broken } = await walkFile(file, isLogged, ({ hash, sequence }) => {
    if (hash === head) notedAt = sequence;
  });
  if (events && events.organizationId !== header.organizationId) {
    throw new SetupError(`${eventsFile} and ${file} are of different organizations.`);
  }
  if (header.after > 0 && header.previousHash === head) notedAt = header.after;
  const intact = !broken && (head === undefined || notedAt !== undefined);
  return { intact, ...header, broken, notedAt, erased, eventsHeadHash: events?.headHash };
}

function anchoring({ after, through }: Header, notedAt: number | undefined) {
  if (notedAt === undefined) return 'Without --head, a log that was shortened or rewritten whole would pass too.';
  if (notedAt === after) return 'The file begins right behind the noted head, which vouches for none of its entries.';
  return `The noted head is entry ${notedAt}${notedAt < through ? ', and vouches for no later one' : ''}.`;
}

function describe(file: string, found: Awaited<ReturnType<typeof examine>>) {
  const { log, organizationId, after, through, broken, erased, eventsHeadHash } = found;
  if (broken) return [where(file, broken)];
  const span = after === through ? 'no entries' : `entries ${after + 1} to ${through}`;
  if (!found.intact) {
    return [
      `${file} holds ${span} of the ${log}, and the noted head is not among them.`,
      'The log was cut short or rewritten, unless that head is of another log or period.',
    ];
  }
  const erasures = eventsHeadHash
    ? `Each is logged in the events with head hash ${eventsHeadHash}.`
    : 'Pass --events FILE to check that each was logged.';
  return [
    `${file} is intact: ${span} of the ${log} of ${organizationId}.`,
    ...(after > 0 ? [`It is a part of the log: entries 1 to ${after} are not in it.`] : []),
    `Head hash: ${found.headHash || 'none'}`,
    anchoring(found, found.notedAt),
    ...(erased > 0 ? [`Arguments are erased in ${counted(erased, 'decision')}. ${erasures}`] : []),
  ];
}

export async function verify(file: string, { head, events, ...format }: Format & { head?: string; events?: string }) {
  const noted = head?.trim().toLowerCase();
  if (noted !== undefined && !/^[0-9a-f]{64}$/.test(noted))
    throw new SetupError('--head must be 64 hexadecimal digits.');
  const found = await examine(file, noted, events);
  show(format, found, () => describe(file, found));
  if (!found.intact) process.exitCode = 1;
}

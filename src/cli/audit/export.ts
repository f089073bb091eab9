import { pipeline } from 'node:stream/promises';
import { stringify } from 'csv-stringify/sync';
import { type Connection, request } from '../../client/request.ts';
import { visible } from '../../common/visible.ts';
import type { Header, Log } from '../../features/audit/format.ts';
import { personConnection } from '../connection.ts';
import { moment } from '../moment.ts';
import { writeNewFile } from '../new-file.ts';
import { warn } from '../output.ts';
import { progress } from './progress.ts';

interface Options {
  since?: string;
  until?: string;
  format?: 'jsonl' | 'csv';
  output?: string;
}

const PLAN = `query($log: AuditLog!, $since: DateTime, $until: DateTime) {
  plan: auditExport(log: $log, since: $since, until: $until) { organizationId after previousHash through headHash fields }
}`;

const PAGE = `query($log: AuditLog!, $after: SafeInt!, $through: SafeInt!) {
  page: auditExportPage(log: $log, after: $after, through: $through) { lines through }
}`;

async function* pages(connection: Connection, { log, after: start, through }: Header) {
  const report = progress('Exported', through - start);
  for (let after = start; after < through; ) {
    const variables = { log: log.toUpperCase(), after, through };
    const { page } = await request<{ page: { lines: string; through: number } }>(connection, PAGE, variables);
    yield page.lines;
    after = page.through;
    report(after - start);
  }
}

async function* asJsonLines(header: Header, texts: AsyncIterable<string>) {
  yield `${JSON.stringify(header)}\n`;
  for await (const text of texts) yield visible(text);
}

function cell(value: unknown) {
  if (value === null || value === undefined || typeof value === 'number') return value;
  return visible(typeof value === 'string' ? value : JSON.stringify(value));
}

async function* asCsv(fields: string[], texts: AsyncIterable<string>) {
  const options = { escape_formulas: true, quoted_string: true, record_delimiter: 'windows' } as const;
  // Without the mark, Excel does not take the file for UTF-8.
  yield stringify([fields], { ...options, bom: true });
  for await (const text of texts) {
    const entries = text.split('\n').flatMap((line): Record<string, unknown>[] => (line ? [JSON.parse(line)] : []));
    const records = entries.map((entry) => fields.map((field) => cell(entry[field])));
    yield stringify(records, options);
  }
}

export async function exportLog(log: Log, { since, until, output, format }: Options) {
  const period = { since: moment('--since', since), until: moment('--until', until) };
  const connection = personConnection();
  type Plan = Omit<Header, 'checkreinExport' | 'log'> & { fields: string[] };
  const { plan } = await request<{ plan: Plan }>(connection, PLAN, { log: log.toUpperCase(), ...period });
  const { fields, ...stretch } = plan;
  const header: Header = { checkreinExport: 1, log, ...stretch };

  const csv = format ? format === 'csv' : /\.csv$/i.test(output ?? '');
  const texts = pages(connection, header);
  const content = csv ? asCsv(fields, texts) : asJsonLines(header, texts);
  if (output === undefined) await pipeline(content, process.stdout, { end: false });
  else await writeNewFile(output, (file) => pipeline(content, file));

  const { after, through, headHash } = header;
  if (after === through) warn(`There are no ${log} to export.`);
  else warn(`Exported entries ${after + 1} to ${through} of the ${log}. Keep their head hash elsewhere: ${headHash}`);
}

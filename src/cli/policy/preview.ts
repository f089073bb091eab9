import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CheckreinError, endpointOf, request } from '../../client/request.ts';
import { openSocket } from '../../client/socket.ts';
import { batteryName } from '../../features/flow/shipped.ts';
import type { NamedSource } from '../../features/flow/tables.ts';
import type { Flip, Preview } from '../../features/preview/report.ts';
import { personConnection } from '../connection.ts';
import { moment } from '../moment.ts';
import { type Format, show, warn } from '../output.ts';
import { table } from '../table.ts';
import { readToml } from '../toml.ts';
import { readSource, reporting } from './files.ts';

const PING_MS = 5000;

const QUERY = `subscription($draft: JSON!, $since: DateTime) { step: draftAssessment(draft: $draft, since: $since) {
  done total
  assessment {
    faults { path message }
    preview {
      replayed flipped unlisted erased externals masked forgotten
      flips { agent { id handle } toolName from to count examples { decisionId reasons { code message } } }
      firings { name today draft }
    }
  }
} }`;

type Shown = Omit<Preview, 'flips'> & { flips: (Flip & { agent: { handle: string } })[] };

interface Assessment {
  faults: { path: string; message: string }[];
  preview: Shown | null;
}

/** The included batteries that lie beside a policy, as in its repository. */
const batteriesBeside = (policy: string, include: unknown) =>
  [include].flat().flatMap((pattern) => {
    const name = batteryName(String(pattern));
    const path = join(dirname(policy), String(pattern), 'battery.toml');
    return name && existsSync(path) ? { name, path, source: readSource(path).text } : [];
  });

/** A file with `grid` or `rules` is a draft, and any other a flow policy. Tests are for `policy test`. */
function readDraft(path: string) {
  const { source, table } = readToml(path);
  if ('grid' in table || 'rules' in table) return { draft: table, batteries: [] };
  return { draft: { flow: { source, tests: [] } }, batteries: batteriesBeside(path, table.include) };
}

/** The server replays with its own batteries, so an edit to one of these would seem to change nothing. */
async function firstUnsaved<T extends NamedSource>(batteries: readonly T[]) {
  if (batteries.length === 0) return undefined;
  const { saved } = await request<{ saved: NamedSource[] }>(
    personConnection(),
    '{ saved: flowBatteries { name source } }',
  );
  return batteries.find(({ name, source }) => !saved.some((own) => own.name === name && own.source === source));
}

async function assess(variables: { draft: object; since?: Date }) {
  const { url, key } = personConnection();
  let silentPings = 0;
  const socket = openSocket(endpointOf(url), key, () => {
    silentPings = 0;
  });
  // This also keeps the process alive.
  const pinging = setInterval(() => (++silentPings > 2 ? socket.terminate() : socket.ping()), PING_MS);
  return new Promise<Assessment>((resolve, reject) => {
    socket.subscribe<{ step: { done: number; total: number; assessment: Assessment | null } }>(
      QUERY,
      variables,
      ({ data, errors }) => {
        if (!data) reject(CheckreinError.from(errors?.[0] ?? { message: 'The preview failed.' }));
        else if (data.step.assessment) resolve(data.step.assessment);
        else warn(`Read ${data.step.done} of ${data.step.total} log entries.`);
      },
      reject,
    );
  }).finally(() => {
    clearInterval(pinging);
    socket.terminate();
  });
}

const CAVEATS = {
  unlisted: 'Flipped, but not listed',
  erased: 'Not replayed, since their arguments are erased',
  externals: "Not replayed, since they rest on an external's answer",
  masked: 'Replayed with masked values',
  forgotten: 'Labels and unfinished calls that were let go',
} as const;

function describe(preview: Shown) {
  const flips = preview.flips.map(({ agent, toolName, from, to, count, examples }) => ({
    AGENT: agent.handle,
    TOOL: toolName,
    TODAY: from,
    DRAFT: to,
    CALLS: count,
    EXAMPLE: examples[0]?.decisionId ?? '',
    WHY: examples[0]?.reasons[0]?.message ?? '',
  }));
  const firings = preview.firings.map(({ name, today, draft }) => ({
    RULE: name,
    'FIRES TODAY': today,
    'IN THE DRAFT': draft,
  }));
  const caveats = (Object.keys(CAVEATS) as (keyof typeof CAVEATS)[]).filter((name) => preview[name] > 0);
  return [
    `${preview.flipped} of ${preview.replayed} replayed calls would be decided differently.`,
    ...caveats.map((name) => `${CAVEATS[name]}: ${preview[name]}`),
    ...[flips, firings].flatMap((rows) => (rows.length > 0 ? ['', ...table(rows)] : [])),
  ];
}

export async function preview(path: string, options: Format & { since?: string }) {
  const read = reporting(() => readDraft(path));
  if (!read) return;
  const { draft, batteries } = read;
  const unsaved = await firstUnsaved(batteries);
  if (unsaved) {
    process.exitCode = 2;
    return warn(`${unsaved.path} is not the server's version of this battery, and a preview can use no other.`);
  }
  const { faults, preview } = await assess({ draft, since: moment('--since', options.since) });
  if (preview) return show(options, preview, () => describe(preview));
  for (const fault of faults) warn(`${path}: ${fault.path}: ${fault.message}`);
  process.exitCode = 2;
}

import { request } from '../client/request.ts';
import { SetupError } from '../common/errors.ts';
import { personConnection } from './connection.ts';
import { type Format, print, show } from './output.ts';
import { readFleet, refuse } from './setup/file.ts';
import { type Change, conflicts, plan, readServer } from './setup/plan.ts';
import { counted } from './words.ts';

function describe({ action, kind, name, set }: Change, key?: string) {
  const settings = Object.entries(set).map(([field, value]) => `${field} ${JSON.stringify(value)}`);
  return [[`${action} ${kind} ${name}`, ...settings].join(', '), ...(key ? [`  key, shown once: ${key}`] : [])];
}

export async function setup(file: string, { dryRun, ...format }: Format & { dryRun?: boolean }) {
  const fleet = readFleet(file);
  const connection = personConnection();
  const server = await readServer(connection);
  const faults = [...conflicts(fleet, server)];
  if (faults.length > 0) refuse(file, faults);

  const steps = [...plan(fleet, server)];
  const lacking = steps.flatMap(({ scopes }) => scopes).find((scope) => !server.scopes.includes(scope));
  if (lacking && !dryRun) throw new SetupError(`Your key lacks the scope ${lacking}. Nothing was changed.`);

  for (const { changes, query, variables } of steps) {
    const done = dryRun
      ? {}
      : await request<{ createAgent?: { key: { secret: string } } }>(connection, query, variables);
    // At once, so that a failure further on loses no key.
    const key = done.createAgent?.key.secret;
    for (const change of changes) show(format, { ...change, key }, () => describe(change, key));
  }
  const total = steps.flatMap(({ changes }) => changes).length;
  if (!format.json)
    print([total === 0 ? 'Nothing to change.' : `${dryRun ? 'Would make' : 'Made'} ${counted(total, 'change')}.`]);
}

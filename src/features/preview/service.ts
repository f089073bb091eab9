import { eq } from 'drizzle-orm';
import { indexBy } from '../../common/maps.ts';
import type { Maybe } from '../../common/validate.ts';
import type { FlowPolicy } from '../../engine/flow/index.ts';
import type { Context } from '../../service/context.ts';
import { compileVersion } from '../flow/compiled.ts';
import { activeVersion } from '../flow/store.ts';
import { readMailboxes } from '../mail/store.ts';
import { readOrganization } from '../organizations/store.ts';
import type { Edit } from '../permissions/entries.ts';
import { readEntries } from '../permissions/read.ts';
import { readPolicies } from '../policies/read.ts';
import { type RuleDraft, readRules } from '../rules/store.ts';
import { tools } from '../tools/tables.ts';
import { rangeSince, readPage } from './log.ts';
import { Replay } from './replay.ts';
import type { Preview } from './report.ts';

/** A valid draft, as far as it bears on decisions. */
interface Change {
  grid: readonly Edit[];
  /** Without a base, a rule is new. */
  rules: readonly { rule: RuleDraft; base: { subject: string } | undefined }[];
  flow?: { policy: FlowPolicy };
}

/** In entries of the decision log, which holds results too. */
export interface Progress {
  done: number;
  total: number;
}

async function startReplay({ db, caller: { organizationId } }: Context, change: Change) {
  const reader = { db, organizationId };
  const [settings, entries, rules, written, version, mailboxes, served] = await Promise.all([
    readOrganization(db, organizationId),
    readEntries(reader, (t) => eq(t.agentId, '')),
    readRules(db, organizationId),
    readPolicies(db, organizationId),
    activeVersion(reader),
    readMailboxes(db, organizationId),
    db
      .select({ name: tools.name, upstreamName: tools.upstreamName })
      .from(tools)
      .where(eq(tools.organizationId, organizationId)),
  ]);
  const { internalDomains } = settings;
  const today = { grid: [], rules, flow: compileVersion(version, internalDomains) };
  const drafted = change.rules.map(({ rule, base }, i) => ({ ...rule, subject: base?.subject ?? `new ${i}` }));
  const draft = {
    grid: change.grid,
    rules: [...indexBy([...rules, ...drafted], ({ subject }) => subject).values()].filter(({ enabled }) => enabled),
    flow: change.flow?.policy ?? today.flow,
  };
  // They decide which rules may refuse. Who had acknowledged them is taken from the record.
  const policies = written.map((policy) => ({ ...policy, appliesTo: [] }));
  const upstreamNames = new Map(served.map(({ name, upstreamName }) => [name, upstreamName]));
  return new Replay(
    reader,
    { entries, internalDomains, settings, policies, mailboxes, upstreamNames },
    { today, draft },
  );
}

/** Replays the log, a page at a time and with no lock or transaction. The caller has been authorized. */
export async function* previewChange(
  ctx: Context,
  change: Change,
  since: Maybe<Date>,
): AsyncGenerator<Progress, Preview> {
  const range = await rangeSince(ctx.db, ctx.caller.organizationId, since);
  const replay = await startReplay(ctx, change);
  const pageAfter = async (after: number) =>
    after < range.through ? readPage(ctx.db, { ...range, after }) : undefined;
  for (let page = await pageAfter(range.after); page; ) {
    ctx.signal.throwIfAborted();
    const done = page.through - range.after;
    // The database reads the next page while this one is decided.
    [page] = await Promise.all([pageAfter(page.through), replay.take(page)]);
    yield { done, total: range.through - range.after };
  }
  return replay.tally.preview;
}

import { randomBytes } from 'node:crypto';
import { ApiError } from '../../../common/errors.ts';
import type { Context } from '../../../service/context.ts';
import type { FlowFiles } from '../../flow/files.ts';
import { GitHub } from '../client.ts';
import { verbatim } from '../layout.ts';
import { closePull, commitFiles, haveSamePolicy, headOf, openPull } from '../repository.ts';
import { findSync, NOW, updateSync } from '../store.ts';
import type { Sync } from '../tables.ts';

const TITLE = 'Change the flow policy';

/** A change is written from what sync has read, so on top of a newer policy it would undo that. */
async function requireRead({ db }: Context, github: GitHub, sync: Sync, head: string) {
  if (head === sync.commit) return;
  await updateSync(db, sync, { dueAt: NOW });
  if (sync.commit && (await haveSamePolicy(github, sync.commit, head))) return;
  throw new ApiError(
    'CONFLICT',
    `The flow policy in ${sync.repository} has moved to commit ${head.slice(0, 7)}. Sync is reading it; make the change again on top of it.`,
  );
}

/** The caller has been authorized, and the files validated. */
export async function openPullRequest(ctx: Context, files: FlowFiles, note: string | null) {
  const { actor, organizationId } = ctx.caller;
  const sync = await findSync(ctx.db, organizationId);
  if (!sync?.branch || sync.setup) {
    throw new ApiError('CONFLICT', `GitHub sync is not connected. ${sync?.lastError ?? 'Repeat the change.'}`);
  }
  const github = new GitHub(ctx, sync);
  const head = await headOf(github, sync.branch);
  await requireRead(ctx, github, sync, head);
  const commit = await commitFiles(github, head, TITLE, files);
  if (!commit) return null;
  const url = await openPull(github, commit, {
    base: sync.branch,
    head: `checkrein/${randomBytes(6).toString('hex')}`,
    title: TITLE,
    body: `This takes effect in Checkrein when it is merged.\n\n${verbatim(`${actor.name}: ${note ?? 'no note'}`)}`,
  });
  await ctx.ledger.write(organizationId, async (tx) => {
    tx.record({ type: 'GITHUB_PULL_REQUEST_OPENED', actor, subjectId: organizationId, after: { url, commit, note } });
    await updateSync(tx.db, sync, { dueAt: NOW });
  });
  return url;
}

export async function closePullRequest(ctx: Context, url: string) {
  const sync = await findSync(ctx.db, ctx.caller.organizationId);
  if (!sync || !url.toLowerCase().includes(`/${sync.repository.toLowerCase()}/`)) {
    throw new ApiError('CONFLICT', 'Its repository is no longer connected.');
  }
  await closePull(new GitHub(ctx, sync), url);
}

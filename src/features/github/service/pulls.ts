import { randomBytes } from 'node:crypto';
import { ApiError } from '../../../common/errors.ts';
import type { Context } from '../../../service/context.ts';
import type { FlowFiles } from '../../flow/files.ts';
import { GitHub } from '../client.ts';
import { verbatim } from '../layout.ts';
import { commitFiles, headOf, openPull } from '../repository.ts';
import { findSync, NOW, updateSync } from '../store.ts';

const TITLE = 'Change the flow policy';

/** The caller has been authorized, and the files validated. */
export async function openPullRequest(ctx: Context, files: FlowFiles, note: string | null) {
  const { actor, organizationId } = ctx.caller;
  const sync = await findSync(ctx.db, organizationId);
  if (!sync?.branch || sync.setup) {
    throw new ApiError('CONFLICT', `GitHub sync is not connected. ${sync?.lastError ?? 'Repeat the change.'}`);
  }
  const github = new GitHub(ctx, sync);
  const commit = await commitFiles(github, await headOf(github, sync.branch), TITLE, files);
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

import { createPrivateKey, randomUUID } from 'node:crypto';
import { z } from 'zod';
import { authorize } from '../../../auth/caller.ts';
import { present } from '../../../common/maps.ts';
import { httpUrl, optional, text, validate, wholeNumber } from '../../../common/validate.ts';
import { change } from '../../../service/change.ts';
import type { Context } from '../../../service/context.ts';
import { clearRefusal } from '../../flow/store.ts';
import { claim, findSync, NOW, ofOrganization, updateSync } from '../store.ts';
import { githubSyncs, type Sync } from '../tables.ts';
import { runRound } from './round.ts';

function isSigningKey(pem: string) {
  try {
    const key = createPrivateKey(pem);
    return key.asymmetricKeyType === 'rsa' && (key.asymmetricKeyDetails?.modulusLength ?? 0) >= 2048;
  } catch {
    return false;
  }
}

const connection = z
  .object({
    apiUrl: httpUrl
      .refine(({ search, hash }) => !search && !hash, 'must have no query or fragment')
      .transform(({ href }) => href.replace(/\/+$/, '')),
    appId: z.string().regex(/^[\w.]{1,100}$/, "must be the app's client ID or app ID"),
    privateKey: text(16_384).trim().refine(isSigningKey, 'must be the text of the .pem file that GitHub issued'),
    webhookSecret: text(1000).min(16, 'must be at least 16 characters'),
    repository: z.string().regex(/^[\w-]{1,100}\/(?!\.\.?$)[\w.-]{1,100}$/, 'must be OWNER/NAME'),
    branch: optional(text(200).regex(/^(?!.*\.\.)[^\p{Cc} ~^:?*[\\]+$/u, 'must be the name of a branch')),
    pollSeconds: wholeNumber(5, 3600),
    create: optional(
      z.object({
        // An unscoped name in the registry could be anyone's.
        installSource: text(500).regex(
          /^(https:\/\/|git\+https:\/\/|github:|@[\w.-]+\/)[\w@.:/#+~%=-]+$/,
          'must be an https or git+https URL, github:OWNER/NAME, or a package in a scope of yours',
        ),
      }),
    ),
  })
  .refine(({ branch, create }) => !(branch && create), {
    path: ['branch'],
    error: 'must be left out for a new repository',
  });

const onRecord = ({ apiUrl, appId, repository, branch }: Sync) => ({ apiUrl, appId, repository, branch });

export async function getGitHubSync({ db, caller }: Context) {
  authorize(caller, 'flowPolicy:read');
  return findSync(db, caller.organizationId);
}

/** Unless a round is running, or GitHub's rate limit holds: then the next one follows by itself. */
async function syncNow(ctx: Context) {
  const sync = await claim(ctx.db, ctx.caller.organizationId, { early: true });
  if (sync) await runRound(ctx, sync, new AbortController().signal);
}

export async function connectGitHub(ctx: Context, input: unknown) {
  const { actor, organizationId } = ctx.caller;
  authorize(ctx.caller, 'settings:update');
  // Whoever chooses the repository chooses the policy.
  authorize(ctx.caller, 'flowPolicy:update');
  const { privateKey, webhookSecret, create, ...settings } = validate(connection, input);
  const id = randomUUID();
  const sealed = ctx.vault.seal(organizationId, id, JSON.stringify({ privateKey, webhookSecret }));
  const saved = await change(ctx, 'settings:update', async (tx) => {
    const [before] = await tx.db.delete(githubSyncs).where(ofOrganization(organizationId)).returning();
    const setup = create && { ...create, created: false };
    // Not due yet, since the first round is this caller's.
    const dueAt = new Date(tx.now.getTime() + settings.pollSeconds * 1000);
    const row = { ...settings, organizationId, id, sealed, setup, checked: [], dueAt, round: 0 };
    const sync = present((await tx.db.insert(githubSyncs).values(row).returning())[0]);
    const change = { before: before && onRecord(before), after: onRecord(sync) };
    tx.record({ type: 'GITHUB_CONNECTED', actor, subjectId: organizationId, ...change });
    return sync;
  });
  await syncNow(ctx);
  return (await findSync(ctx.db, organizationId)) ?? saved;
}

export const disconnectGitHub = (ctx: Context) =>
  change(ctx, 'settings:update', async (tx) => {
    const { actor, organizationId } = ctx.caller;
    const [sync] = await tx.db.delete(githubSyncs).where(ofOrganization(organizationId)).returning();
    if (!sync) return false;
    // Such an error is about a commit that is no longer followed.
    if (sync.outcome === 'REFUSED' || sync.outcome === 'HELD') await clearRefusal(tx);
    tx.record({ type: 'GITHUB_DISCONNECTED', actor, subjectId: organizationId, before: onRecord(sync) });
    return true;
  });

export async function acceptGitHubCommit(ctx: Context, commit: string) {
  const { actor, organizationId } = ctx.caller;
  const isAccepted = await change(ctx, 'credentials:update', async (tx) => {
    const sync = await findSync(tx.db, organizationId);
    if (sync?.outcome !== 'HELD' || sync.commit !== commit) return false;
    await updateSync(tx.db, sync, { accepted: { commit, by: actor }, dueAt: NOW });
    tx.record({ type: 'GITHUB_COMMIT_ACCEPTED', actor, subjectId: organizationId, after: { commit } });
    return true;
  });
  if (isAccepted) await syncNow(ctx);
  return isAccepted;
}

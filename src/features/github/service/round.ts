import { type Caller, SYSTEM } from '../../../auth/caller.ts';
import { ApiError } from '../../../common/errors.ts';
import type { Context, Services } from '../../../service/context.ts';
import { readSurroundings } from '../../flow/draft.ts';
import { filesOf } from '../../flow/files.ts';
import { adopt, planned, saveBattery } from '../../flow/service/edits.ts';
import { readFlowPolicy } from '../../flow/service/read.ts';
import { recordRefusal } from '../../flow/store.ts';
import { GitHub, RateLimited } from '../client.ts';
import { verbatim, WORKFLOW_PATH, workflow } from '../layout.ts';
import { type Check, commitFiles, defaultBranch, fastForward, headOf, openHeads, postCheck } from '../repository.ts';
import { advance, LeaseLost, NOW } from '../store.ts';
import type { Sync } from '../tables.ts';
import { type Judgement, judge } from './judge.ts';

/** So that a merge does not wait behind many pull requests. */
const CHECKS_A_ROUND = 10;

const callerOf = ({ organizationId }: Sync): Caller => ({
  organizationId,
  ownsServer: false,
  actor: { ...SYSTEM, name: 'GitHub sync' },
  role: 'CUSTOM',
  scopes: ['flowPolicy:update'],
  keyId: null,
  agentId: null,
  expiresAt: null,
});

/** Creates and fills the repository if that is still to do, and gives the branch to follow. */
async function setUp({ db }: Context, github: GitHub, sync: Sync) {
  const { setup } = sync;
  if (setup && !setup.created) {
    await github.createRepository();
    await advance(db, sync, { setup: { ...setup, created: true } });
  }
  const branch = sync.branch ?? (await defaultBranch(github));
  if (setup) {
    const { active, custom, internalDomains } = await readSurroundings(db, sync.organizationId);
    const commit = await commitFiles(
      github,
      await headOf(github, branch),
      'Add the flow policy',
      filesOf(active, custom),
      [[WORKFLOW_PATH, workflow(setup.installSource, internalDomains)]],
    );
    if (commit) await fastForward(github, branch, commit);
  }
  await advance(db, sync, { branch, setup: null });
  return branch;
}

/** A head that did not apply is judged again each round, since an external or a credential may have been at fault. */
async function follow(system: Context, github: GitHub, sync: Sync, commit: string) {
  if (commit === sync.commit && sync.outcome === 'APPLIED') return;
  const acceptor = sync.accepted?.commit === commit && sync.accepted.by;
  const ctx: Context = acceptor
    ? { ...system, caller: { ...system.caller, actor: acceptor, scopes: ['flowPolicy:update', 'credentials:update'] } }
    : system;
  const { actor, organizationId } = ctx.caller;
  await planned(ctx, async (around) => {
    const judged = await judge(ctx, github, commit, around);
    const { error: shown } = await readFlowPolicy(ctx);
    return async (tx) => {
      if (judged.kind === 'valid') {
        await advance(tx.db, sync, { commit, outcome: 'APPLIED', heldFor: null, accepted: null });
        for (const battery of judged.batteries) await saveBattery(tx, actor, around, battery);
        return adopt(tx, ctx, around.active, judged.content, `Merged in ${sync.repository}`, commit);
      }
      const isHeld = judged.kind === 'held';
      const { reason } = judged;
      await advance(tx.db, sync, { commit, outcome: isHeld ? 'HELD' : 'REFUSED', heldFor: isHeld ? reason : null });
      const error = `Commit ${commit.slice(0, 7)}${isHeld ? ' waits for acceptGitHubCommit' : ''}: ${reason}`;
      if (error !== shown) await recordRefusal(tx, actor, around.active, error);
      if (isHeld && (commit !== sync.commit || sync.outcome !== 'HELD')) {
        tx.record({ type: 'GITHUB_COMMIT_HELD', actor, subjectId: organizationId, after: { commit, reason } });
      }
    };
  });
}

const RESULTS = {
  valid: ['success', 'The flow policy is valid'],
  invalid: ['failure', 'The flow policy would not take effect'],
  held: ['neutral', 'After the merge, someone with credentials:update must accept this'],
  untested: ['neutral', 'The flow policy loads, but was not tested'],
} as const;

function checkOf(judged: Judgement): Check {
  const [conclusion, title] = RESULTS[judged.kind];
  const summary = judged.kind === 'valid' ? `Tests passed: ${judged.content.tests.length}.` : verbatim(judged.reason);
  return { conclusion, output: { title, summary } };
}

async function checkPulls(ctx: Context, github: GitHub, sync: Sync, branch: string) {
  const heads = await openHeads(github, branch);
  const open = new Map(heads.map((head) => [head.commit, head]));
  const checked = new Set(sync.checked.filter((commit) => open.has(commit)));
  const waiting = [...open.values()].filter(({ commit }) => !checked.has(commit));
  for (const { commit, isFork } of waiting.slice(0, CHECKS_A_ROUND)) {
    const around = await readSurroundings(ctx.db, sync.organizationId);
    await postCheck(github, commit, checkOf(await judge(ctx, github, commit, around, { offline: isFork })));
    await advance(ctx.db, sync, { checked: [...checked.add(commit)] });
  }
  if (waiting.length > CHECKS_A_ROUND) await advance(ctx.db, sync, { dueAt: NOW });
}

/**
 * One leased turn: puts the branch's head in force, and validates pull requests. It reads all from GitHub and nothing
 * from a webhook, so it does not matter how often or in what order those come.
 */
export async function runRound(services: Services, sync: Sync, signal: AbortSignal) {
  const ctx: Context = { ...services, caller: callerOf(sync), signal };
  const github = new GitHub(ctx, sync, signal);
  const release = (set: Parameters<typeof advance>[2]) => advance(ctx.db, sync, { ...set, leasedUntil: null });
  try {
    const branch = await setUp(ctx, github, sync);
    await follow(ctx, github, sync, await headOf(github, branch));
    await checkPulls(ctx, github, sync, branch);
    await release({ lastError: null, syncedAt: NOW });
  } catch (error) {
    const lastError = error instanceof ApiError ? error.message : "The sync failed. The server's log has the cause.";
    // A rate limit keeps the next round back by itself, and no longer than it must.
    const isPutOff = signal.aborted || error instanceof RateLimited;
    await release({ ...(isPutOff && { dueAt: NOW }), ...(!signal.aborted && { lastError }) }).catch(
      (failure: unknown) => {
        if (!(failure instanceof LeaseLost)) throw failure;
      },
    );
    if (!(error instanceof ApiError || error instanceof LeaseLost || signal.aborted)) throw error;
  }
}

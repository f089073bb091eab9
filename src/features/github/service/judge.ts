import { isDeepStrictEqual } from 'node:util';
import { holds } from '../../../auth/caller.ts';
import { ApiError } from '../../../common/errors.ts';
import type { Ask } from '../../../engine/flow/index.ts';
import type { Context } from '../../../service/context.ts';
import { needsOf } from '../../flow/batteries.ts';
import { type Surroundings, validateDraft } from '../../flow/draft.ts';
import { type FlowFiles, filesOf } from '../../flow/files.ts';
import { cleanBattery, requireRoom } from '../../flow/service/edits.ts';
import { batteryPath, SHIPPED } from '../../flow/shipped.ts';
import type { FlowContent } from '../../flow/store.ts';
import type { NamedSource } from '../../flow/tables.ts';
import { asker } from '../../flow-sessions/externals.ts';
import type { GitHub } from '../client.ts';
import { readFiles } from '../repository.ts';

export type Judgement =
  | { kind: 'valid'; content: FlowContent; batteries: readonly NamedSource[] }
  | { kind: 'invalid' | 'held' | 'untested'; reason: string };

function ownBatteries({ batteries }: FlowFiles, { custom }: Surroundings) {
  return batteries.map((battery) => {
    try {
      if (SHIPPED.has(battery.name) && !custom.some(({ name }) => name === battery.name)) {
        throw new ApiError('BAD_USER_INPUT', 'A shipped battery has this name.');
      }
      return cleanBattery(battery);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      throw new ApiError(error.code, `${batteryPath(battery.name)}: ${error.message}`);
    }
  });
}

const credentialsOf = (battery: NamedSource) =>
  new Set(needsOf(battery).flatMap(({ kind, name }) => (kind === 'CREDENTIAL' ? name : [])));

const withOtherCredentials = ({ batteries }: FlowContent, { active }: Surroundings) =>
  batteries.find((battery) =>
    active.batteries.some(
      (was) => was.name === battery.name && !isDeepStrictEqual(credentialsOf(was), credentialsOf(battery)),
    ),
  );

/**
 * Validates the policy at a commit. Unless the caller has `credentials:update`, a credential goes only where the
 * active version sends it. With `offline`, no external is asked at all.
 */
export async function judge(
  ctx: Context,
  github: GitHub,
  commit: string,
  around: Surroundings,
  { offline = false } = {},
): Promise<Judgement> {
  const files = await readFiles(github, commit, filesOf(around.active, around.custom));
  if (typeof files === 'string') return { kind: 'invalid', reason: files };
  let unasked = false;
  const guarded =
    (ask: Ask): Ask =>
    async (question) => {
      ctx.signal.throwIfAborted();
      if (!offline || question.binding.builtin) return ask(question);
      unasked = true;
      throw new Error('Externals are not asked.');
    };
  try {
    const custom = ownBatteries(files, around);
    const verdict = await validateDraft(files, { ...around, custom }, ctx.caller, ({ limits }) =>
      guarded(asker(ctx, ctx.caller.organizationId, limits)),
    );
    ctx.signal.throwIfAborted();
    if (unasked) return { kind: 'untested', reason: 'Its tests ask externals, which is not done for a fork.' };
    if (verdict.error !== null) return { kind: 'invalid', reason: verdict.error };
    const { batteries } = filesOf(verdict.content, custom);
    requireRoom([...around.custom, ...batteries]);
    const changed = !holds(ctx.caller, 'credentials:update') && withOtherCredentials(verdict.content, around);
    if (changed) return { kind: 'held', reason: `${batteryPath(changed.name)}: The credentials that it needs change.` };
    return { kind: 'valid', content: verdict.content, batteries };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const reason = error.message.slice(0, 4000).replaceAll('\0', '').toWellFormed();
    return { kind: error.code === 'FORBIDDEN' ? 'held' : 'invalid', reason };
  }
}

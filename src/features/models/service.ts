import { eq } from 'drizzle-orm';
import { z } from 'zod';
import { authorize } from '../../auth/caller.ts';
import { badInput } from '../../common/errors.ts';
import { displayName, httpUrl, type Maybe, optional, text, validate, wholeNumber } from '../../common/validate.ts';
import { change } from '../../service/change.ts';
import type { Context } from '../../service/context.ts';
import { findModel, sealedFor } from './store.ts';
import { type Model, models, type Provider } from './tables.ts';

const ANTHROPIC_URL = 'https://api.anthropic.com/v1';
const DEFAULT_JUDGING_TOKENS = 1_000_000;

interface ModelInput {
  provider: Provider;
  name: string;
  baseUrl?: Maybe<string>;
  apiKey?: Maybe<string>;
  judgingTokensPerDay?: Maybe<number>;
}

const inputSchema = z.object({
  name: displayName,
  baseUrl: optional(httpUrl.refine(({ href }) => !/[?#]/.test(href), 'must not have a query or a fragment')),
  apiKey: text(4096)
    .trim()
    .regex(/^[!-~]+$/, 'must be visible ASCII characters')
    .nullish(),
  judgingTokensPerDay: optional(wholeNumber(0, 1e12)),
});

function logged({ provider, baseUrl, name, sealedKey, judgingTokensPerDay }: Model) {
  return { provider, baseUrl, name, hasKey: sealedKey !== null, judgingTokensPerDay };
}

export function getModel({ db, caller }: Context) {
  authorize(caller, 'rules:read');
  return findModel(db, caller.organizationId);
}

export const setModel = (ctx: Context, input: ModelInput) =>
  change(ctx, 'settings:update', async (tx) => {
    // The model is sent logged calls.
    authorize(ctx.caller, 'decisions:read');
    const { organizationId } = tx;
    const { provider } = input;
    const { name, baseUrl: url, apiKey, judgingTokensPerDay } = validate(inputSchema, input);
    if (!url && provider !== 'ANTHROPIC') throw badInput('baseUrl', 'is required, such as http://localhost:11434/v1');
    const refusal =
      url &&
      ctx.outbound
        .for(organizationId)
        .refusalOf(url.hostname, Number(url.port) || (url.protocol === 'https:' ? 443 : 80));
    if (refusal) throw badInput('baseUrl', refusal.message);
    const baseUrl = url?.href.replace(/\/$/, '') ?? ANTHROPIC_URL;
    const old = await findModel(tx.db, organizationId);
    if (apiKey === undefined && old?.sealedKey && old.baseUrl !== baseUrl) {
      throw badInput('apiKey', 'must be given again, or be null, because the stored one is for another baseUrl');
    }
    const sealedKey =
      apiKey === undefined
        ? (old?.sealedKey ?? null)
        : apiKey && ctx.vault.seal(organizationId, sealedFor({ baseUrl }), apiKey);
    if (!sealedKey && baseUrl === ANTHROPIC_URL) throw badInput('apiKey', 'is required for Anthropic');
    const model: Model = {
      organizationId,
      provider,
      baseUrl,
      name,
      sealedKey,
      judgingTokensPerDay: judgingTokensPerDay ?? old?.judgingTokensPerDay ?? DEFAULT_JUDGING_TOKENS,
      updatedAt: tx.now,
    };
    await tx.db.insert(models).values(model).onConflictDoUpdate({ target: models.organizationId, set: model });
    const [before, after] = [old && logged(old), { ...logged(model), keyReplaced: Boolean(apiKey) }];
    tx.record({ type: 'MODEL_SET', actor: ctx.caller.actor, subjectId: organizationId, before, after });
    return model;
  });

export const removeModel = (ctx: Context) =>
  change(ctx, 'settings:update', async (tx) => {
    const [old] = await tx.db.delete(models).where(eq(models.organizationId, tx.organizationId)).returning();
    if (!old) return false;
    tx.record({ type: 'MODEL_REMOVED', actor: ctx.caller.actor, subjectId: tx.organizationId, before: logged(old) });
    return true;
  });

import { eq } from 'drizzle-orm';
import { ApiError } from '../../common/errors.ts';
import type { Db } from '../../db/database.ts';
import { type Model, models } from './tables.ts';

/** The address is part of the seal, so the key opens for no other. */
export const sealedFor = ({ baseUrl }: Pick<Model, 'baseUrl'>) => `the model key for ${baseUrl}`;

export async function findModel(db: Db, organizationId: string) {
  const [model] = await db.select().from(models).where(eq(models.organizationId, organizationId));
  return model;
}

export async function requireModel(db: Db, organizationId: string) {
  const model = await findModel(db, organizationId);
  if (model) return model;
  throw new ApiError(
    'CONFLICT',
    'This needs a model, and none is set. Call setModel with a provider (ANTHROPIC or OPENAI_COMPATIBLE), a name, and its baseUrl or apiKey.',
  );
}

import { z } from 'zod';
import { authorize } from '../../auth/caller.ts';
import { ApiError, badInput } from '../../common/errors.ts';
import { sha256 } from '../../common/hash.ts';
import { displayName, validate } from '../../common/validate.ts';
import { change } from '../../service/change.ts';
import { collection } from '../../service/collection.ts';
import type { Context } from '../../service/context.ts';
import { resolveAudience } from '../agents/store.ts';
import { documentColumns, removeDocument, saveDocument, updateDocument } from './store.ts';
import { type Document, documents } from './tables.ts';

/** As base64, this fits in one request. */
const MAX_BYTES = 2_500_000;

export const documentRows = collection<Document>({
  noun: 'document',
  table: documents,
  columns: documentColumns,
  scope: 'documents:read',
  orderBy: 'name',
});

const upload = z.object({
  name: displayName.regex(/^[^/\\]*$/, 'must be a file name, with no slash'),
  mediaType: z
    .string()
    .toLowerCase()
    .regex(/^[a-z]{1,20}\/[\w.+-]{1,127}$/, 'must be a media type such as application/pdf')
    // These are not encoded in a message, so their bytes would not arrive as they are.
    .refine((type) => !/^(multipart|message)\//.test(type), 'must not be multipart or message'),
  base64: z.string().transform((given) => given.replace(/\s+/g, '')),
});

export function uploadDocument(ctx: Context, input: z.input<typeof upload>) {
  authorize(ctx.caller, 'documents:update');
  const clean = validate(upload, input);
  const content = Buffer.from(clean.base64, 'base64');
  if (content.length > MAX_BYTES) throw new ApiError('TOO_LARGE', 'base64: must hold at most 2.5 MB.', 'base64');
  if (content.length === 0 || content.toString('base64') !== clean.base64) {
    throw badInput('base64', 'must be padded base64 of at least one byte');
  }
  const document = { ...clean, size: content.length, sha256: sha256(content) };
  return change(ctx, 'documents:update', (tx) => saveDocument(tx, ctx.caller.actor, document));
}

export const authorizeDocument = (ctx: Context, id: string, agents: readonly string[]) =>
  change(ctx, 'documents:update', async (tx) =>
    updateDocument(tx, ctx.caller.actor, await documentRows.getIn(tx, id), {
      agentIds: agents.length === 0 ? [] : await resolveAudience(tx.db, ctx.caller, agents),
    }),
  );

export const deleteDocument = (ctx: Context, id: string) =>
  change(ctx, 'documents:update', async (tx) => removeDocument(tx, ctx.caller.actor, await documentRows.getIn(tx, id)));

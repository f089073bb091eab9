import { and, arrayOverlaps, eq, getTableColumns } from 'drizzle-orm';
import type { Actor } from '../../auth/caller.ts';
import { ApiError, notFound } from '../../common/errors.ts';
import { newId } from '../../common/ids.ts';
import { among } from '../../db/columns.ts';
import type { Db } from '../../db/database.ts';
import type { Transaction } from '../../db/transaction.ts';
import { EVERY_AGENT } from '../../engine/onboarding.ts';
import { type Document, documents } from './tables.ts';

const MAX_DOCUMENTS = 1000;

const { base64: _, ...columns } = getTableColumns(documents);
export const documentColumns = columns;

/** Names one content of a document. */
export type Reference = Pick<Document, 'name' | 'mediaType' | 'size' | 'sha256'>;

interface Reader {
  db: Db;
  organizationId: string;
  agentId: string;
}

const referenceTo = ({ name, mediaType, size, sha256 }: Reference): Reference => ({ name, mediaType, size, sha256 });
const logged = (document: Document) => ({ ...referenceTo(document), agentIds: document.agentIds });
const ours = (organizationId: string) => eq(documents.organizationId, organizationId);
const only = ({ organizationId, id }: Document) => and(ours(organizationId), eq(documents.id, id));

const authorized = ({ organizationId, agentId }: Reader, names?: readonly string[]) =>
  and(
    ours(organizationId),
    arrayOverlaps(documents.agentIds, [agentId, EVERY_AGENT]),
    names && among(documents.name, names),
  );

export async function authorizedDocuments(reader: Reader, names?: readonly string[]) {
  const rows = await reader.db.select(columns).from(documents).where(authorized(reader, names)).orderBy(documents.name);
  return rows.map(referenceTo);
}

/** A document that the agent may not attach looks the same as one that does not exist. */
export async function referencesTo(reader: Reader, names: readonly string[]) {
  if (names.length === 0) return [];
  const found = await authorizedDocuments(reader, names);
  const missing = names.find((name) => !found.some((document) => document.name === name));
  if (missing !== undefined) throw notFound('authorized document', missing);
  return found;
}

/** Exactly the contents referred to, if the agent may still attach them. */
export async function contentsOf(reader: Reader, references: readonly Reference[]) {
  if (references.length === 0) return [];
  const names = references.map(({ name }) => name);
  const rows = await reader.db.select().from(documents).where(authorized(reader, names));
  return references.map(({ name, mediaType, sha256 }) => {
    const row = rows.find((candidate) => candidate.name === name && candidate.sha256 === sha256);
    if (!row) {
      const message = `The document ${JSON.stringify(name)} was replaced or withdrawn after this call was made.`;
      throw new ApiError('CONFLICT', message);
    }
    return { name, mediaType, content: Buffer.from(row.base64, 'base64') };
  });
}

export async function updateDocument(
  tx: Transaction,
  actor: Actor,
  before: Document,
  changes: Partial<typeof documents.$inferSelect>,
): Promise<Document> {
  const written = { ...changes, updatedAt: tx.now };
  await tx.db.update(documents).set(written).where(only(before));
  const after = { ...before, ...written };
  tx.record({ type: 'DOCUMENT_UPDATED', actor, subjectId: before.id, before: logged(before), after: logged(after) });
  return after;
}

/** Replaces the content of the document of that name, if there is one. */
export async function saveDocument(tx: Transaction, actor: Actor, upload: Reference & { base64: string }) {
  const { organizationId, db } = tx;
  const [before] = await db
    .select(columns)
    .from(documents)
    .where(and(ours(organizationId), eq(documents.name, upload.name)));
  if (before) return updateDocument(tx, actor, before, upload);
  if ((await db.$count(documents, ours(organizationId))) >= MAX_DOCUMENTS) {
    throw new ApiError('TOO_LARGE', `An organization can have ${MAX_DOCUMENTS} documents.`);
  }
  const document = { ...upload, organizationId, id: newId('Document'), agentIds: [], updatedAt: tx.now };
  await db.insert(documents).values(document);
  tx.record({ type: 'DOCUMENT_ADDED', actor, subjectId: document.id, after: logged(document) });
  return document;
}

export async function removeDocument(tx: Transaction, actor: Actor, document: Document) {
  await tx.db.delete(documents).where(only(document));
  tx.record({ type: 'DOCUMENT_DELETED', actor, subjectId: document.id, before: logged(document) });
  return document.id;
}

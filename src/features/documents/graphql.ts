import { builder } from '../../graphql/builder.ts';
import { connectionRef, pageArgs } from '../../graphql/connection.ts';
import { implementNode, nodeRef } from '../../graphql/node.ts';
import { authorizeDocument, deleteDocument, documentRows, uploadDocument } from './service.ts';

const DocumentRef = nodeRef('Document', documentRows.find);

implementNode(DocumentRef, 'A file that authorized agents can attach to mail, by its name.', (t) => ({
  name: t.exposeString('name', { description: 'Unique. Recipients see it as the file name.' }),
  mediaType: t.exposeString('mediaType', { description: 'Such as `application/pdf`.' }),
  size: t.exposeInt('size', { description: 'In bytes.' }),
  sha256: t.exposeString('sha256', { description: 'Of the content, in hex. Approvals and the send log show it.' }),
  agentIds: t.exposeIDList('agentIds', { description: 'The agents that may attach it, or "*" for all.' }),
  updatedAt: t.expose('updatedAt', { type: 'DateTime', description: 'When it or its agents last changed.' }),
}));

const UploadInput = builder.inputType('UploadDocumentInput', {
  description: 'A file.',
  fields: (t) => ({
    name: t.string({ required: true, description: 'A file name of up to 200 characters.' }),
    mediaType: t.string({ required: true, description: 'Such as `application/pdf`.' }),
    base64: t.string({ required: true, description: 'The content, of up to 2.5 MB.' }),
  }),
});

const DocumentConnection = connectionRef(DocumentRef);

builder.queryField('documents', (t) =>
  t.field({
    type: DocumentConnection,
    description: 'The documents, by name.',
    args: pageArgs(t.arg),
    resolve: (_, args, ctx) => documentRows.page(ctx, args),
  }),
);

builder.mutationFields((t) => ({
  uploadDocument: t.field({
    type: DocumentRef,
    description: 'Adds a document that no agent may attach yet, or replaces the content of the one of that name.',
    args: { input: t.arg({ type: UploadInput, required: true }) },
    resolve: (_, { input }, ctx) => uploadDocument(ctx, input),
  }),
  authorizeDocument: t.field({
    type: DocumentRef,
    description: 'Sets which agents may attach a document: ids, handles or "*". An empty list withdraws it from all.',
    args: { id: t.arg.id({ required: true }), agentIds: t.arg.idList({ required: true }) },
    resolve: (_, { id, agentIds }, ctx) => authorizeDocument(ctx, id, agentIds),
  }),
  deleteDocument: t.id({
    description: 'Deletes a document, and returns its id. The send log keeps its name and hash.',
    args: { id: t.arg.id({ required: true }) },
    resolve: (_, { id }, ctx) => deleteDocument(ctx, id),
  }),
}));

import { builder } from '../../graphql/builder.ts';
import { implementNode } from '../../graphql/node.ts';
import { thenRefreshBatteries } from '../flow/service/edits.ts';
import { IssuedApiKeyRef } from '../keys/refs.ts';
import { OrganizationRef } from './refs.ts';
import { createOrganization, updateOrganization } from './service.ts';

const ANSWER = { description: 'How long a held call waits for a person. An hour to begin with.' };
const USE = { description: 'How long an agent has to use an approval. Ten minutes to begin with.' };
const HALF_LIFE = {
  description: "The time in which an unconfirmed memory's confidence halves. 90 days to begin with.",
};
const RETENTION = {
  description: "The age at which a call's arguments are erased. 0, as to begin with, keeps them for good.",
};
const OPEN = { description: 'How many calls of one agent may wait for a person. 50 to begin with.' };
const YELLS = { description: 'Whether agents may report confusing refusals. True to begin with.' };

implementNode(OrganizationRef, 'A tenant. Nothing of one organization reaches another.', (t) => ({
  name: t.exposeString('name', { description: 'For people.' }),
  internalDomains: t.exposeStringList('internalDomains', {
    description: 'Addresses at exactly these domains are not external recipients.',
  }),
  approvalAnswerSeconds: t.exposeInt('approvalAnswerSeconds', ANSWER),
  approvalUseSeconds: t.exposeInt('approvalUseSeconds', USE),
  maxOpenApprovals: t.exposeInt('maxOpenApprovals', OPEN),
  yellsEnabled: t.exposeBoolean('yellsEnabled', YELLS),
  memoryHalfLifeSeconds: t.exposeInt('memoryHalfLifeSeconds', HALF_LIFE),
  argumentRetentionSeconds: t.exposeInt('argumentRetentionSeconds', RETENTION),
  createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was created.' }),
}));

const Created = builder.objectRef<Awaited<ReturnType<typeof createOrganization>>>('CreatedOrganization').implement({
  description: 'A new organization, and the way into it.',
  fields: (t) => ({
    organization: t.expose('organization', { type: OrganizationRef, description: 'The organization.' }),
    adminKey: t.expose('adminKey', { type: IssuedApiKeyRef, description: 'Its first key.' }),
  }),
});

const UpdateInput = builder.inputType('UpdateOrganizationInput', {
  description: 'What is left out stays as it is.',
  fields: (t) => ({
    name: t.string({ description: 'For people.' }),
    internalDomains: t.stringList({ description: 'Replaces the list. List subdomains separately.' }),
    approvalAnswerSeconds: t.int(ANSWER),
    approvalUseSeconds: t.int(USE),
    maxOpenApprovals: t.int(OPEN),
    yellsEnabled: t.boolean(YELLS),
    argumentRetentionSeconds: t.int(RETENTION),
    memoryHalfLifeSeconds: t.int(HALF_LIFE),
  }),
});

builder.mutationFields((t) => ({
  createOrganization: t.field({
    type: Created,
    description: "Only for the first organization's administrators, who own the server.",
    args: { name: t.arg.string({ required: true }) },
    resolve: (_, { name }, ctx) => createOrganization(ctx, name),
  }),
  updateOrganization: t.field({
    type: OrganizationRef,
    description: "Changes the organization's name or settings.",
    args: { input: t.arg({ type: UpdateInput, required: true }) },
    resolve: (_, { input }, ctx) => thenRefreshBatteries(ctx, updateOrganization(ctx, input)),
  }),
}));

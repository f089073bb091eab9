import type { ArgBuilder, ObjectFieldsShape, ObjectRef } from '@pothos/core';
import { kindOf } from '../../common/ids.ts';
import { ActorRef } from '../../graphql/actor.ts';
import { builder, type SchemaTypes } from '../../graphql/builder.ts';
import { findNode, NodeRef } from '../../graphql/node.ts';
import type { Context } from '../../service/context.ts';
import type { Version } from './tables.ts';

const findPrevious = async ({ previousId }: Version, _: object, ctx: Context) =>
  previousId === null ? null : ((await findNode(ctx, previousId)) as Version | null);

const previous = {
  nullable: true,
  description: 'The version before; null for the first.',
  resolve: findPrevious,
} as const;
const DIFF = 'What changed since the version before: lines that went start with "-", lines that came with "+".';

const VersionRef = builder.interfaceRef<Version>('Version');

VersionRef.implement({
  description: 'An immutable record of one change to a policy of any kind.',
  resolveType: ({ id }) => kindOf(id),
  fields: (t) => ({
    id: t.exposeID('id', { description: 'Unique, and stable for good.' }),
    number: t.exposeInt('number', { description: '1, 2, 3, and so on.' }),
    previous: t.field({ type: VersionRef, ...previous }),
    author: t.expose('author', { type: ActorRef, description: 'Who made the change.' }),
    note: t.exposeString('note', { nullable: true, description: "The author's words on it." }),
    createdAt: t.expose('createdAt', { type: 'DateTime', description: 'When it was made.' }),
    diff: t.string({ description: DIFF, resolve: () => '' }),
  }),
});

interface Definition<T> {
  description: string;
  diff(ctx: Context, version: T): Promise<string>;
  fields: ObjectFieldsShape<SchemaTypes, T>;
}

export function implementVersion<T extends Version>(ref: ObjectRef<SchemaTypes, T>, definition: Definition<T>) {
  const type = ref as ObjectRef<SchemaTypes, Version>;
  builder.objectType(type, {
    description: definition.description,
    interfaces: [VersionRef, NodeRef],
    fields: (t) => ({
      previous: t.field({ type, ...previous }),
      diff: t.string({ description: DIFF, resolve: (version, _, ctx) => definition.diff(ctx, version as T) }),
    }),
  });
  builder.objectFields(ref, definition.fields);
}

export const REVISION = {
  note: { description: 'Why, for the history.' },
  expectedVersion: { description: "Guards against overwriting someone else's change: CONFLICT." },
};

export const revisionArgs = (arg: ArgBuilder<SchemaTypes>) => ({
  note: arg.string(REVISION.note),
  expectedVersion: arg.int(REVISION.expectedVersion),
});

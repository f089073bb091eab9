import type { ObjectFieldsShape, ObjectRef } from '@pothos/core';
import { ApiError } from '../common/errors.ts';
import { type Kind, kindOf } from '../common/ids.ts';
import { present } from '../common/maps.ts';
import type { Context } from '../service/context.ts';
import { builder, type SchemaTypes } from './builder.ts';

interface Identified {
  id: string;
}

type Find<T> = (ctx: Context, id: string) => Promise<T | null>;

const finders = new Map<Kind | undefined, Find<Identified>>();

/** An id's prefix tells its type. */
export const findNode = (ctx: Context, id: string) => finders.get(kindOf(id))?.(ctx, id) ?? null;

export const NodeRef = builder.interfaceRef<Identified>('Node').implement({
  description: 'An object that `node` finds by its id.',
  resolveType: ({ id }) => kindOf(id),
  fields: (t) => ({ id: t.exposeID('id', { description: 'Unique, and stable for good.' }) }),
});

builder.queryField('node', (t) =>
  t.field({
    type: NodeRef,
    nullable: true,
    description: 'Any object, by its id.',
    args: { id: t.arg.id({ required: true }) },
    resolve: (_, { id }, ctx) => findNode(ctx, id),
  }),
);

/** A type with an id, and the authorized way to load it. */
export function nodeRef<T extends Identified>(kind: Kind, find: Find<T>) {
  finders.set(kind, find);
  return Object.assign(builder.objectRef<T>(kind), {
    find: (ctx: Context, id: string | null) => (id === null ? null : find(ctx, id)),
    /** For a relation that always exists. */
    load: async (ctx: Context, id: string) => present(await find(ctx, id)),
  });
}

export function implementNode<T extends Identified>(
  ref: ObjectRef<SchemaTypes, T>,
  description: string,
  fields: ObjectFieldsShape<SchemaTypes, T>,
) {
  builder.objectType(ref as ObjectRef<SchemaTypes, Identified>, { description, interfaces: [NodeRef] });
  builder.objectFields(ref, fields);
}

/** For a relation that is null to a caller who may not read it. */
export function nullIfForbidden(error: unknown) {
  if (error instanceof ApiError && error.code === 'FORBIDDEN') return null;
  throw error;
}

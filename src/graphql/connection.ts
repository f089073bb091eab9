import type { ArgBuilder, ObjectRef } from '@pothos/core';
import { DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE, type Page } from '../service/paging.ts';
import { builder, type SchemaTypes } from './builder.ts';

async function cursorAt(page: Page<unknown>, index: number) {
  const node = (await page.slice()).nodes.at(index);
  return node === undefined ? null : page.cursorOf(node);
}

const PageInfo = builder.objectRef<Page<unknown>>('PageInfo').implement({
  description: 'Where a page stands in its list.',
  fields: (t) => ({
    hasNextPage: t.boolean({
      description: 'Whether more follows.',
      resolve: async (page) => (await page.slice()).hasNextPage,
    }),
    hasPreviousPage: t.exposeBoolean('hasPreviousPage', {
      description: 'Whether the page was asked for with `after`.',
    }),
    startCursor: t.string({
      nullable: true,
      description: "The first node's cursor.",
      resolve: (page) => cursorAt(page, 0),
    }),
    endCursor: t.string({
      nullable: true,
      description: 'Pass as `after` to get the next page.',
      resolve: (page) => cursorAt(page, -1),
    }),
  }),
});

/** The Relay connection of a type. A log has no `totalCount`, which would cost more the longer it grew. */
export function connectionRef<T>(node: ObjectRef<SchemaTypes, T>, kind: 'list' | 'log' = 'list') {
  const type = node as ObjectRef<SchemaTypes, unknown>;
  const Edge = builder.objectRef<{ node: unknown; cursor: string }>(`${node.name}Edge`).implement({
    description: `One ${node.name} with its place in a list.`,
    fields: (t) => ({
      node: t.field({ type, description: 'The item.', resolve: (edge) => edge.node }),
      cursor: t.exposeString('cursor', { description: 'Pass as `after` to go on behind this item.' }),
    }),
  });
  return builder.objectRef<Page<T>>(`${node.name}Connection`).implement({
    description: `One page of a list of ${node.name}.`,
    fields: (t) => ({
      nodes: t.field({ type: [type], description: 'The items.', resolve: async (page) => (await page.slice()).nodes }),
      edges: t.field({
        type: [Edge],
        description: 'The items with their cursors.',
        resolve: async (page) =>
          (await page.slice()).nodes.map((item) => ({ node: item, cursor: page.cursorOf(item) })),
      }),
      pageInfo: t.field({ type: PageInfo, description: 'For paging on.', resolve: (page) => page }),
      ...(kind === 'list' && {
        totalCount: t.int({ description: 'How many items the whole list has.', resolve: (page) => page.count() }),
      }),
    }),
  });
}

export const pageArgs = (arg: ArgBuilder<SchemaTypes>) => ({
  first: arg.int({ description: `At most ${MAX_PAGE_SIZE}; ${DEFAULT_PAGE_SIZE} if left out.` }),
  after: arg.string({ description: 'A cursor from this list.' }),
});

export const periodArgs = (arg: ArgBuilder<SchemaTypes>) => ({
  since: arg({ type: 'DateTime', description: 'From this moment on.' }),
  until: arg({ type: 'DateTime', description: 'Before this moment.' }),
});

export const resumeArg = (arg: ArgBuilder<SchemaTypes>) => ({
  after: arg.string({ description: 'A cursor: gives everything since, then goes on live, each entry exactly once.' }),
});

import { eq } from 'drizzle-orm';
import type { Maybe } from '../../../common/validate.ts';
import { mentions, relevance } from '../../../db/search.ts';
import { collection, matching } from '../../../service/collection.ts';
import type { Context } from '../../../service/context.ts';
import type { PageArgs } from '../../../service/paging.ts';
import { confidenceNow, importanceRank, isLive, memoryColumns } from '../store.ts';
import { type Importance, type Memory, type MemoryCategory, type MemorySource, memories } from '../tables.ts';

export const memoryRows = collection<Memory>({
  noun: 'memory',
  table: memories,
  columns: memoryColumns,
  only: isLive,
  scope: 'memories:read',
  own: (agentId) => eq(memories.agentId, agentId),
  orderBy: 'id',
  newestFirst: true,
});

export interface MemoryFilter {
  category?: Maybe<MemoryCategory>;
  importance?: Maybe<Importance>;
  source?: Maybe<MemorySource>;
  search?: Maybe<string>;
}

/** What decides between memories that are equally relevant. */
export const byWeight = ({ caller }: Context) => [importanceRank, confidenceNow(caller.organizationId)];

export function listMemories(ctx: Context, agentId: string, args: PageArgs & { filter?: Maybe<MemoryFilter> }) {
  const { category, importance, source, search } = args.filter ?? {};
  const conditions = [
    eq(memories.agentId, agentId),
    matching(memories.category, category),
    matching(memories.importance, importance),
    matching(memories.source, source),
  ];
  if (!search?.trim()) return memoryRows.page(ctx, args, ...conditions);
  const score = relevance(memories.searchable, search);
  return memoryRows.ranked(ctx, args, [score, ...byWeight(ctx)], ...conditions, mentions(memories.searchable, search));
}

import { eq } from 'drizzle-orm';
import type { Scope } from '../auth/scopes.ts';
import { getOrCreate } from '../common/maps.ts';
import { type Agent, agents } from '../features/agents/tables.ts';
import { collection } from './collection.ts';

const collections = new Map<string, ReturnType<typeof collection<Agent>>>();

/** The agents, for a list that another feature's scope opens. With `self`, an agent's own key sees that agent. */
export const agentsUnder = (scope: Scope, self = false) =>
  getOrCreate(collections, `${scope} ${self}`, () =>
    collection<Agent>({
      noun: 'agent',
      table: agents,
      scope,
      orderBy: 'id',
      ...(self && { own: (agentId: string) => eq(agents.id, agentId) }),
    }),
  );

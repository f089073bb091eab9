import { createOrganization, NODES } from '../kit/index.ts';

export const READERS = ['ADMIN', 'OPERATOR', 'VIEWER'];
export const OPERATORS = ['ADMIN', 'OPERATOR'];
export const ADMINS = ['ADMIN'];
/** The agent that the scene is about. */
export const SELF = ['AGENT'];
export const EVERYONE = [...READERS, ...SELF];

/** An organization with two agents that have each made a call. */
export async function createScene() {
  const admin = await createOrganization(NODES[0]);
  const [agent, other] = await Promise.all([admin.createAgent('worker'), admin.createAgent('other')]);
  const decision = await agent.check('search');
  await other.check('search');
  return { admin, agent, other, decision };
}

export type Scene = Awaited<ReturnType<typeof createScene>>;

/**
 * Each file in cases/ exports these by "Query.field", "Mutation.field", "Subscription.field" or "Node.Type".
 *
 * `text` is the root field with its selection, or for a Node type the id. A function may first set up
 * what it needs; it runs afresh for each caller that is let in. A subscription must give a first result.
 */
export type Case = [
  roles: string[],
  /** All that a CUSTOM key needs. "any" if it needs none, "none" if none will do. */
  scope: string | string[],
  text: string | ((scene: Scene) => string | Promise<string>),
  options?: {
    /** It names something that all agents of the organization may see. */
    shared?: boolean;
  },
];

export type Cases = Record<string, Case>;

let count = 0;

/** For what can be created only once. */
export const freshName = () => `name${++count}`;

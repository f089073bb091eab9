import type { Link } from './link.ts';
import { CheckreinError } from './request.ts';
import type { Options, Policy } from './types.ts';

const PENDING = '{ viewer { agent { onboarding { pending { id name content version: number } } } } }';
const ACKNOWLEDGE = 'mutation($ids: [ID!]!) { acknowledgePolicies(versionIds: $ids) { status } }';

type Pending = { viewer: { agent: { onboarding: { pending: (Policy & { id: string })[] } } } };

/** Why nothing was acknowledged. */
interface Obstacle {
  advice: string;
  cause?: unknown;
}

/** Hands the pending policies to the callback and acknowledges them. Calls that overlap share one round. */
export function onboarder(link: Link, onPolicies: Options['onPolicies']) {
  let current: Promise<Obstacle | undefined> | undefined;

  async function round(): Promise<Obstacle | undefined> {
    if (!onPolicies) return { advice: "Tell the agent's developer to give the Checkrein client `onPolicies`." };
    const { pending } = (await link.ask<Pending>(PENDING, {})).viewer.agent.onboarding;
    if (pending.length === 0) return undefined;
    try {
      await onPolicies(pending.map(({ id, ...policy }) => policy));
    } catch (cause) {
      return { advice: "Nothing was acknowledged, since `onPolicies` failed; tell the agent's developer.", cause };
    }
    await link.ask(ACKNOWLEDGE, { ids: pending.map(({ id }) => id) }).catch((error) => {
      // A policy was edited meanwhile. The next check is refused again, and the next round has the new text.
      if (!(error instanceof CheckreinError && error.code === 'CONFLICT')) throw error;
    });
    return undefined;
  }

  return () => {
    current ??= round().finally(() => {
      current = undefined;
    });
    return current;
  };
}

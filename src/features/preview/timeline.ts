import { and, asc } from 'drizzle-orm';
import { present } from '../../common/maps.ts';
import { among } from '../../db/columns.ts';
import type { Db } from '../../db/database.ts';
import type { EventType } from '../../db/event-types.ts';
import { inRange } from '../../db/logs.ts';
import { type Event, events } from '../../db/tables.ts';
import { grantKey } from '../../engine/gates/approval.ts';
import type { GrantFacts } from '../../engine/types.ts';
import { interventionIn, STATUS_AFTER } from '../interventions/store.ts';
import type { World } from './world.ts';

const PAGE_EVENTS = 500;

const TYPES: EventType[] = [
  'AGENT_UPDATED',
  'INTERVENTION',
  'GRANT_CREATED',
  'GRANT_REVOKED',
  'SESSION_ENDED',
  'SESSION_FLOW_CHANGED',
];

interface Details {
  trialUntil?: string | null;
  toolName: string;
  expiresAt: string;
  kind: string;
  fromSessionId?: string;
}

/** Follows the audit log alongside the decisions, for what people did in between: trials, grants, stops and resets. */
export class Timeline {
  readonly grants = new Map<string, GrantFacts>();
  readonly trials = new Map<string, Date | null>();
  /** An agent can hold several grants for a tool, of which the longest counts. */
  readonly #granted = new Map<string, GrantFacts[]>();
  /** Newest first. */
  #ahead: Event[] = [];
  #read = 0;

  constructor(
    private readonly db: Db,
    private readonly organizationId: string,
  ) {}

  isBehind(sequence: number) {
    return this.#read < sequence || (this.#ahead.at(-1)?.sequence ?? Number.POSITIVE_INFINITY) <= sequence;
  }

  async advance(sequence: number, worlds: readonly World[], last: number) {
    while (this.isBehind(sequence)) {
      const event = this.#ahead.pop();
      if (event) this.#apply(event, worlds);
      else await this.#readOn(last);
    }
  }

  async #readOn(last: number) {
    const range = {
      organizationId: this.organizationId,
      after: this.#read,
      through: Math.min(last, this.#read + PAGE_EVENTS),
    };
    const where = and(inRange(events, range), among(events.type, TYPES));
    this.#ahead = (await this.db.select().from(events).where(where).orderBy(asc(events.sequence))).reverse();
    this.#read = range.through;
  }

  #apply(event: Event, worlds: readonly World[]) {
    const { type, subjectId, agentId } = event;
    const after = event.after as Details;
    if (type === 'GRANT_CREATED' || type === 'GRANT_REVOKED') this.#regrant(event, after);
    if (type === 'AGENT_UPDATED' && after.trialUntil !== undefined) {
      const until = after.trialUntil === null ? null : new Date(after.trialUntil);
      this.trials.set(subjectId, until);
      for (const world of worlds) world.setTrial(subjectId, until);
    }
    const action = interventionIn(event)?.action;
    for (const world of worlds) {
      if (agentId && action && STATUS_AFTER[action]) world.restartThresholds(agentId);
      if (type === 'SESSION_ENDED') world.endSession(subjectId);
      if (type === 'SESSION_FLOW_CHANGED' && after.kind !== 'MOVED') world.relabel(subjectId, after.fromSessionId);
    }
  }

  #regrant({ type, subjectId, agentId, createdAt }: Event, { toolName, expiresAt }: Details) {
    const key = grantKey(present(agentId), toolName);
    const live = (this.#granted.get(key) ?? []).filter(
      (grant) => grant.id !== subjectId && grant.expiresAt > createdAt,
    );
    if (type === 'GRANT_CREATED') live.push({ id: subjectId, expiresAt: new Date(expiresAt) });
    const [longest] = live.sort((a, b) => b.expiresAt.getTime() - a.expiresAt.getTime());
    this.#granted.set(key, live);
    if (longest) this.grants.set(key, longest);
    else this.grants.delete(key);
  }
}

import { setImmediate } from 'node:timers/promises';
import { and, eq } from 'drizzle-orm';
import { LRUCache } from 'lru-cache';
import { distinct } from '../../common/maps.ts';
import { among } from '../../db/columns.ts';
import type { Db } from '../../db/database.ts';
import { STOPS } from '../../engine/decide.ts';
import type { Call, Verdict } from '../../engine/types.ts';
import { agents } from '../agents/tables.ts';
import { readEntries } from '../permissions/read.ts';
import { circumstancesOf } from './circumstances.ts';
import type { Logged, Page } from './log.ts';
import { detached, Tally } from './report.ts';
import { Timeline } from './timeline.ts';
import { type Policy, type Setting, World } from './world.ts';

/** How long deciding may keep the process from anything else. */
const SLICE_MS = 0.5;
const MAX_DOUBTFUL_SESSIONS = 50_000;

const hasFlowReason = (verdict: Verdict | undefined) => verdict?.reasons.some(({ code }) => code === 'FLOW');

/** Decides each recorded call twice, under today's policy and under a draft, and tallies the differences. */
export class Replay {
  readonly tally = new Tally();
  readonly #timeline: Timeline;
  readonly #worlds: readonly [World, World];
  readonly #admitted = new Set<string>();
  /** Sessions whose label rests on an external's answer. */
  readonly #doubtful = new LRUCache<string, true>({ max: MAX_DOUBTFUL_SESSIONS });

  constructor(
    private readonly reader: { db: Db; organizationId: string },
    private readonly setting: Omit<Setting, 'grants'>,
    { today, draft }: Record<'today' | 'draft', Policy>,
  ) {
    this.#timeline = new Timeline(reader.db, reader.organizationId);
    const shared = { ...setting, grants: this.#timeline.grants };
    this.#worlds = [new World('today', today, shared, this.tally), new World('draft', draft, shared, this.tally)];
  }

  async take(page: Page) {
    await this.#admit(page.calls);
    const lastEvent = page.calls.reduce((last, { eventSequence }) => Math.max(last, eventSequence), 0);
    let sliceEnd = performance.now() + SLICE_MS;
    for (const entry of page.entries) {
      if ('decisionId' in entry) for (const world of this.#worlds) world.finish(entry);
      else {
        if (this.#timeline.isBehind(entry.eventSequence))
          await this.#timeline.advance(entry.eventSequence, this.#worlds, lastEvent);
        this.#compare(entry, page);
      }
      if (performance.now() < sliceEnd) continue;
      await setImmediate();
      sliceEnd = performance.now() + SLICE_MS;
    }
  }

  async #admit(calls: readonly Logged[]) {
    const ids = distinct(calls.map(({ agentId }) => agentId)).filter((id) => !this.#admitted.has(id));
    if (ids.length === 0) return;
    const { db, organizationId } = this.reader;
    const entries = await readEntries(this.reader, (t) => among(t.agentId, ids));
    const named = await db
      .select({ id: agents.id, handle: agents.handle })
      .from(agents)
      .where(and(eq(agents.organizationId, organizationId), among(agents.id, ids)));
    const facts = named.map((agent) => ({ ...agent, trialUntil: this.#timeline.trials.get(agent.id) ?? null }));
    for (const world of this.#worlds) world.admit(facts, entries);
    for (const { id } of named) this.#admitted.add(id);
  }

  #compare(logged: Logged, page: Page) {
    const { counts } = this.tally;
    const { id, agentId, sessionId, tool, json, secrets, served } = logged;
    // A stop comes before all that a draft can change, and leaves nothing behind.
    if (STOPS.has(logged.codes[0])) return void counts.replayed++;
    if (json === null) return void counts.erased++;
    // The hash only finds a call's approval, which the record names.
    const call: Call = { agentId, sessionId, tool, arguments: JSON.parse(json), hash: '', secrets, served };
    const circumstances = circumstancesOf(logged, call, page, this.setting.policies);
    const today = this.#worlds[0].decide(logged, call, circumstances);
    const draft = this.#worlds[1].decide(logged, call, circumstances);
    const from = today?.outcome ?? 'ALLOW';
    const to = draft?.outcome ?? 'ALLOW';

    const asksExternal = this.setting.settings.flowEnforced && (today?.flow.questions || draft?.flow.questions);
    if (asksExternal) this.#doubtful.set(detached(sessionId), true);
    if (
      asksExternal ||
      (from !== to && this.#doubtful.has(sessionId) && (hasFlowReason(today) || hasFlowReason(draft)))
    ) {
      return void counts.externals++;
    }
    counts.replayed++;
    if (json.includes('[masked')) counts.masked++;
    if (from === to) return;
    const reasons = (to === 'ALLOW' ? today : draft)?.reasons ?? [];
    this.tally.flip({ agentId, toolName: tool, from, to }, { decisionId: id, reasons });
  }
}

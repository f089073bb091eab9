import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { answer } from '../../kit/approvals.ts';
import { parallel } from '../../kit/index.ts';
import { LOGGED } from './checker.ts';
import { unruled } from './scene.ts';

const LIMIT = 20;

/** Park and Miller's generator. Each client has its own, so its choices do not depend on the others' timing. */
export function seeded(seed: number) {
  let state = (seed * 7919) % 2147483647 || 1;
  return (choices) => {
    state = (state * 48271) % 2147483647;
    return choices[state % choices.length];
  };
}

/** Clients of one organization that note what they see. `nodes` holds the URLs of those that run at the moment. */
export async function createClients(nodes: () => string[]) {
  const admin = await unruled(nodes()[0]);
  const agents = await parallel(4, (i) => admin.createAgent(`agent-${i}`));
  const foreigner = await (await unruled(nodes()[0])).createAgent();
  await admin.setDefault('record_data', 'ALLOW');
  await admin.setDefault('send_communication', [LIMIT, 3600]);
  const seen = { calls: [], stops: [], changes: [], approved: new Set(), limits: [], streamed: {} };
  let clock = 0;
  let over = false;
  onTestFinished(() => {
    over = true;
  });

  /** A fault may cost a connection or an UNAVAILABLE, and nothing else. */
  async function tolerate(error, ...codes) {
    if (![undefined, 'UNAVAILABLE', ...codes].includes(error.code) || over) throw error;
    await sleep(50);
  }

  async function insist(pick, step) {
    for (;;) {
      try {
        return await step(pick(nodes()));
      } catch (error) {
        await tolerate(error);
      }
    }
  }

  async function call(agent, url, tool, args = { to: 'a@x.example' }) {
    const noted = { agentId: agent.id, key: agent.key, foreign: agent === foreigner, tool, sent: ++clock };
    const decision = await agent
      .on(url)
      .check(tool, args, {}, LOGGED.decisions)
      .catch((error) => tolerate(error, 'UNAUTHENTICATED'));
    seen.calls.push({ ...noted, decision, answered: ++clock });
    return decision;
  }

  /** Notes a stop that has returned, and tries it on every node. */
  async function stopped(kind, covers, agent, tool) {
    const stop = { kind, covers, returned: ++clock, liftSent: Number.POSITIVE_INFINITY };
    seen.stops.push(stop);
    await Promise.all(nodes().map((url) => call(agent, url, tool)));
    return () => {
      stop.liftSent = ++clock;
    };
  }

  const of = (agent, only?) => (made) => made.agentId === agent.id && (!only || made.tool === only);
  const [paused, killed, edited, rekeyed] = agents;

  const toggle = (kind, covers, agent, tool, impose, lift) => async (pick) => {
    const made = await insist(pick, (url) => impose(admin.on(url)));
    if (made.id) seen.changes.push(made.id);
    (await stopped(kind, covers, agent, tool))();
    await insist(pick, (url) => lift(admin.on(url), url));
  };

  const intervention = (agent, verb, undo) =>
    toggle(
      verb,
      of(agent),
      agent,
      'search',
      (as) => as.intervene(verb, agent),
      async (as, url) => {
        // An attempt whose answer was lost may have lifted it already.
        await as.intervene(undo, agent).catch((error) => error.code === 'CONFLICT' || Promise.reject(error));
        if (verb === 'kill') agent.sessionId = await agent.on(url).startSession();
      },
    );

  /** One operator takes these one after another, so each stop has one beginning and one end. */
  const controls = [
    intervention(paused, 'pause', 'resume'),
    intervention(killed, 'kill', 'restart'),
    toggle(
      'pause-all',
      ({ foreign }) => !foreign,
      edited,
      'search',
      async (as) => (await as.pauseAll()).intervention,
      (as) => as.resumeAll(),
    ),
    toggle(
      'switch-off',
      of(edited, 'search'),
      edited,
      'search',
      (as) => as.setToolEnabled('search', false, edited),
      (as) => as.setToolEnabled('search', true, edited),
    ),
    toggle(
      'stricter grid',
      of(edited, 'save_note'),
      edited,
      'save_note',
      (as) => as.setCell(edited, 'record_data', 'DENY'),
      (as) => as.setCell(edited, 'record_data', 'ALLOW'),
    ),
    async (pick) => {
      const { key, keyId: id } = rekeyed;
      const next = await insist(pick, (url) => admin.on(url).createKey('AGENT', { agentId: rekeyed.id }));
      await insist(pick, (url) => admin.on(url).run('mutation($id: ID!) { revokeApiKey(id: $id) { id } }', { id }));
      await stopped('revocation', (made) => made.key === key, rekeyed, 'search');
      Object.assign(rekeyed, { key: next.key, keyId: next.keyId });
    },
  ];

  return {
    admin,
    agents,
    seen,
    call,
    controls,

    pausedOnPurpose: () => stopped('pause', of(paused), paused, 'search'),

    randomCall: (pick) =>
      call(
        pick([...agents, foreigner]),
        pick(nodes()),
        pick(['search', 'search', 'save_note', 'send_mail', 'unknown']),
      ),

    /** Has a call held and answered, and then sends it to every node at once. */
    async raceForApproval(pick) {
      const [agent, verb, args] = [pick([paused, edited]), pick(['approve', 'approve', 'reject']), { order: ++clock }];
      const id = (await call(agent, pick(nodes()), 'refund', args))?.approval?.id;
      if (!id) return;
      if (verb === 'approve') seen.approved.add(id);
      await answer(admin.on(pick(nodes())), verb, id).catch(tolerate);
      await Promise.all(nodes().map((url) => call(agent, url, 'refund', args)));
    },

    /** Uses up what is left of each agent's limit. */
    async exhaustLimits(pick) {
      for (const agent of agents) {
        const refused = async () =>
          ![undefined, 'ALLOW'].includes((await call(agent, pick(nodes()), 'send_mail'))?.outcome);
        while (!(await refused()));
        seen.limits.push({ agentId: agent.id, tool: 'send_mail', max: LIMIT });
      }
    },

    /** Follows a log until the test ends, and resumes from its cursor on any node. */
    async follow(log, transport, pick) {
      seen.streamed[log] = [];
      const query = `subscription($after: String) { ${log}(after: $after) { cursor ${LOGGED[log]} } }`;
      for (let after = '0'; !over; await sleep(50)) {
        const stream = admin.on(pick(nodes())).subscribe(query, { after }, transport);
        try {
          for (;;) {
            const { cursor, ...entry } = await stream.next();
            seen.streamed[log].push(entry);
            after = cursor;
          }
        } catch {}
      }
    },
  };
}

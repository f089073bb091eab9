import { expect } from 'vitest';
import { seeded } from '../bench/kit/fleet.ts';
import { NODES, parallel, test } from './kit/index.ts';
import {
  acknowledge,
  addPolicy,
  archivePolicy,
  forceComplete,
  initiate,
  limitedBy,
  retire,
  updatePolicy,
} from './kit/policies.ts';

const STATUSES = {
  notStarted: 'NOT_STARTED',
  inProgress: 'IN_PROGRESS',
  completed: 'COMPLETED',
  needsRenewal: 'NEEDS_RENEWAL',
};

const EVERYTHING = `{
  overview { onboarding { total ${Object.keys(STATUSES).join(' ')} } }
  complianceReport { nodes { agent { handle } compliant } }
  ${Object.entries(STATUSES).map(([name, status]) => `${name}: onboardings(status: ${status}) { nodes { status agent { handle } } }`)}
}`;

test.for([1, 3, 4])('random edits and acknowledgements agree with a naive model, seed %i', async (seed, { admin }) => {
  const random = seeded(seed * 7919);
  const pick = (items) => items[random(items.length)];
  let agents = await parallel(5, async (i) => ({
    client: (await admin.createAgent(`agent-${i}`, 'ACT')).on(NODES[1]),
    handle: `agent-${i}`,
    started: false,
    completed: false,
    read: new Set(),
  }));
  const policies = [];

  const binds = ({ current }, { client }) =>
    !current.archived && current.appliesTo.some((id) => id === '*' || id === client.id);
  const pending = (agent) =>
    policies.filter((p) => binds(p, agent) && p.current.enforcement === 'MANDATORY' && !agent.read.has(p.id));
  const statusOf = (agent) => {
    if (!agent.started) return 'NOT_STARTED';
    if (pending(agent).length === 0) return 'COMPLETED';
    return agent.completed ? 'NEEDS_RENEWAL' : 'IN_PROGRESS';
  };
  const free = () => agents.filter((agent) => pending(agent).length === 0).map(({ handle }) => handle);
  const audience = () => (random(2) ? ['*'] : [pick(agents).handle, pick(agents).handle]);

  async function edit(policy, input) {
    const [before, foretold] = [free(), await limitedBy(admin, policy, input)];
    const hardened = input.enforcement === 'MANDATORY' && policy.current.enforcement !== 'MANDATORY';
    if (input.content || hardened) for (const { read } of agents) read.delete(policy.id);
    Object.assign(policy, await updatePolicy(admin, policy, input));
    expect(foretold).toEqual(before.filter((handle) => !free().includes(handle)));
  }

  async function read(agent) {
    const policy = pick(pending(agent).length > 0 ? pending(agent) : policies);
    if (!binds(policy, agent)) return;
    await acknowledge(agent.client, policy);
    agent.started = true;
    agent.read.add(policy.id);
  }

  const moves = [
    read,
    read,
    read,
    (_, policy, step) => edit(policy, { content: `Wording ${step}` }),
    (_, policy) => edit(policy, { priority: random(5) }),
    (_, policy) => edit(policy, { appliesTo: audience() }),
    (_, policy) => edit(policy, { enforcement: pick(['MANDATORY', 'MANDATORY', 'RECOMMENDED', 'INFORMATIONAL']) }),
    async (_, policy) => Object.assign(policy, await archivePolicy(admin, policy, !policy.current.archived)),
    async (agent) => {
      const afresh = random(2) === 0;
      await initiate(admin, agent.client, afresh ? 'reinitiate' : 'initiate');
      Object.assign(agent, { started: true }, afresh && { completed: false, read: new Set() });
    },
    async (agent) => {
      await forceComplete(admin, agent.client);
      agent.started = true;
      for (const { id } of pending(agent)) agent.read.add(id);
    },
  ];

  const seen = new Set();
  for (let step = 0; step < 60; step++) {
    if (step % 25 < 1 || step === 1) policies.push(await addPolicy(admin, { appliesTo: audience() }));
    else if (step === 45) {
      await retire(admin, agents[0].client);
      agents = agents.slice(1);
    } else await pick(moves)(pick(agents), pick(policies), step);
    for (const agent of agents) agent.completed ||= statusOf(agent) === 'COMPLETED';

    const { data } = await admin.on(NODES[step % 2]).send(EVERYTHING);
    const handles = (nodes) => nodes.map(({ agent }) => agent.handle).sort();
    for (const [name, status] of Object.entries(STATUSES)) {
      const expected = agents.filter((agent) => statusOf(agent) === status).map(({ handle }) => handle);
      expect(handles(data[name].nodes), `${status} at step ${step}`).toEqual(expected);
      expect(data[name].nodes.map((node) => node.status)).toEqual(expected.map(() => status));
      expect(data.overview.onboarding[name]).toBe(expected.length);
      if (expected.length > 0) seen.add(status);
    }
    expect(data.overview.onboarding.total).toBe(agents.length);
    expect(handles(data.complianceReport.nodes.filter(({ compliant }) => compliant))).toEqual(free());
    const caller = pick(agents);
    expect(await caller.client.tries('save_note')).toBe(pending(caller).length > 0 ? 'DENY NOT_ONBOARDED' : 'ALLOW');
  }
  expect(seen.size).toBe(4);
});

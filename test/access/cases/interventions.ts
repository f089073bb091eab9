import { type Case, type Cases, EVERYONE, OPERATORS } from '../scene.ts';

/** `verb` after `first`, which gives it something to undo. */
const stop = (verb: string, first?: string): Case => [
  OPERATORS,
  'agents:stop',
  async ({ admin, agent }) => {
    if (first) await admin.intervene(first, agent);
    return `${verb}Agent(agentId: "${agent.id}") { id }`;
  },
];

const withPauses =
  (text: string) =>
  async ({ admin, agent, other }) => {
    for (const paused of [agent, other]) await admin.intervene('pause', paused);
    return text;
  };

export default {
  'Node.Intervention': [EVERYONE, 'interventions:read', async (s) => (await s.admin.intervene('pause', s.agent)).id],
  'Query.interventions': [EVERYONE, 'interventions:read', withPauses('interventions { nodes { id } }')],
  'Query.pauseAll': [EVERYONE, 'any', 'pauseAll { id }'],
  'Mutation.pauseAgent': stop('pause'),
  'Mutation.resumeAgent': stop('resume', 'pause'),
  'Mutation.killAgent': stop('kill'),
  'Mutation.restartAgent': stop('restart', 'kill'),
  'Mutation.pauseAll': [OPERATORS, 'agents:stop', 'pauseAll { id }'],
  'Mutation.resumeAll': [OPERATORS, 'agents:stop', 'resumeAll { id }'],
  'Subscription.pauseAll': [EVERYONE, 'any', 'pauseAll { id }'],
  'Subscription.agentControl': [EVERYONE, 'agents:read', (s) => `agentControl(agentId: "${s.agent.id}") { id }`],
  'Subscription.interventions': [EVERYONE, 'interventions:read', withPauses('interventions(after: "0") { id }')],
} satisfies Cases;

import { request } from '../client/request.ts';
import { personConnection } from './connection.ts';
import { type Format, show } from './output.ts';
import { ago, byWhom, INTERVENTION, type Intervention } from './words.ts';

type Verb = 'pause' | 'resume' | 'kill' | 'restart';
type Options = Format & { reason?: string };

const since = (stop: Intervention) => `Since ${ago(stop.createdAt)}, ${byWhom(stop)}`;

async function onAll(verb: Verb, { reason, ...format }: Options) {
  const { state } = await request<{ state: { paused: boolean; intervention: Intervention | null } }>(
    personConnection(),
    `mutation($reason: String) { state: ${verb}All(reason: $reason) { paused intervention { ${INTERVENTION} } } }`,
    { reason },
  );
  show(format, state, () =>
    state.paused && state.intervention
      ? ['Every agent is paused. `checkrein status` shows who has confirmed.', since(state.intervention)]
      : ['There is no pause on every agent now. Agents that were stopped one by one stay stopped.'],
  );
}

interface OnAgent extends Intervention {
  agent: { handle: string; status: string; control: { mayRun: boolean; reason: string | null } };
}

async function onAgent(verb: Verb, agentId: string, { reason, ...format }: Options) {
  const { done } = await request<{ done: OnAgent }>(
    personConnection(),
    `mutation($agentId: ID!, $reason: String) {
      done: ${verb}Agent(agentId: $agentId, reason: $reason) { ${INTERVENTION} agent { status control { mayRun reason } } }
    }`,
    { agentId, reason },
  );
  // The state, not the verb: a killed agent that is paused stays killed.
  const { handle, status, control } = done.agent;
  show(format, done, () => {
    if (status !== 'ACTIVE') return [`${handle} is ${status.toLowerCase()}.`, since(done)];
    return [
      control.mayRun ? `${handle} may run.` : `${handle} has no stop of its own, but may not run: ${control.reason}`,
    ];
  });
}

export const intervene = (verb: Verb, agent: string | undefined, options: Options) =>
  agent === undefined ? onAll(verb, options) : onAgent(verb, agent, options);

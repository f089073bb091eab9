import { expect } from 'vitest';
import { NODES } from './index.ts';
import { receiver } from './notifications.ts';
import { addPolicy } from './policies.ts';
import { createRule } from './rules.ts';

export const PROVIDERS = ['ANTHROPIC', 'OPENAI_COMPATIBLE'];
export const MODEL_KEY = 'the-key-of-the-scripted-model';

export const setModel = (admin, input) =>
  admin.run('mutation($input: SetModelInput!) { setModel(input: $input) { provider baseUrl name hasKey } }', {
    input: { provider: 'OPENAI_COMPATIBLE', name: 'scripted', ...input },
  });

let calls = 0;

const anthropic = ({ text, use = [], usage = [100, 20], cut }) => ({
  type: 'message',
  id: 'msg_1',
  role: 'assistant',
  model: 'scripted',
  content: [
    ...(text ? [{ type: 'text', text }] : []),
    ...use.map(([name, input = {}]) => ({ type: 'tool_use', id: `toolu_${++calls}`, name, input })),
  ],
  stop_reason: cut ? 'max_tokens' : use.length > 0 ? 'tool_use' : 'end_turn',
  usage: { input_tokens: usage?.[0] ?? 0, output_tokens: usage?.[1] ?? 0 },
});

const chatCompletion = ({ text = null, use = [], usage = [100, 20], cut }) => ({
  id: 'chatcmpl-1',
  model: 'scripted',
  choices: [
    {
      index: 0,
      finish_reason: cut ? 'length' : use.length > 0 ? 'tool_calls' : 'stop',
      message: {
        role: 'assistant',
        content: text,
        tool_calls: use.map(([name, input = {}]) => ({
          id: `call_${++calls}`,
          type: 'function',
          function: { name, arguments: JSON.stringify(input) },
        })),
      },
    },
  ],
  usage: usage && { prompt_tokens: usage[0], completion_tokens: usage[1] },
});

/**
 * Gives the organization a model on loopback that speaks both protocols. `script` is a list of replies, or a function
 * of the request's body. A reply is `{ text, use: [[tool, input]], usage, cut }` or `{ status, message }`.
 */
export async function scriptedModel(admin, script, more = {}) {
  const endpoint = await receiver(async (response, count) => {
    const { path, body } = endpoint.requests[count - 1];
    const reply = await (Array.isArray(script) ? script[count - 1] : script(body, count));
    const { status = 200, message } = reply ?? { status: 400, message: 'The script has ended.' };
    const format = path === '/v1/messages' ? anthropic : chatCompletion;
    const answer = status === 200 ? format(reply) : { type: 'error', error: { type: 'error', message } };
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(answer));
  });
  await setModel(admin, { baseUrl: `${endpoint.url}/v1`, apiKey: MODEL_KEY, ...more });
  return endpoint;
}

/** A reply that never comes. */
export const SILENCE = new Promise(() => {});

export const STEP = 'cursor kind text tool proposal { id }';

export const ask = async (admin, message, conversationId?) =>
  (
    await admin.run(
      'mutation($message: String!, $conversationId: ID) { askAssistant(message: $message, conversationId: $conversationId) { id } }',
      { message, conversationId },
    )
  ).id;

/** The steps up to the end of a turn. */
export async function stepsOf(admin, id, after?) {
  const query = `subscription($id: ID!, $after: String) { conversationProgress(id: $id, after: $after) { ${STEP} } }`;
  const stream = admin.subscribe(query, { id, after });
  const steps = [];
  while (!['DONE', 'FAILED'].includes(steps.at(-1)?.kind)) steps.push(await stream.next());
  return steps;
}

/** The shared test server, by a name that the address guard refuses, so nothing is sent. */
export const UNREACHED = NODES[0].replace('127.0.0.1', 'localhost');

/** A rule with an advisory policy of its own, unless `more` names another. */
export async function judgedRule(admin, action, more = {}) {
  const policyId = more.policyId ?? (await addPolicy(admin, { enforcement: 'RECOMMENDED', content: 'Be polite.' })).id;
  return createRule(admin, action, { judged: true, policyId, ...more });
}

/** A rule's judgements, oldest first, once none is pending. A pass has no event to wait for. */
export async function judgementsOf(admin, ruleId) {
  const fields = 'status reason tokens decision { id } intervention { action reason }';
  const read = async () =>
    (await admin.run(`{ judgements(first: 100, ruleId: "${ruleId}") { nodes { ${fields} } } }`)).nodes.reverse();
  await expect.poll(read, { timeout: 30_000 }).not.toContainEqual(expect.objectContaining({ status: 'PENDING' }));
  return read();
}

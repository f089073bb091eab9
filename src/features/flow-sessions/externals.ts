import type { Outbound } from '../../common/outbound.ts';
import { postJson, type ReplyLimits } from '../../common/post-json.ts';
import { screen } from '../../common/secrets.ts';
import type { Db } from '../../db/database.ts';
import { type Ask, type Question, redact } from '../../engine/flow/index.ts';
import type { Vault } from '../credentials/vault.ts';

/** What it takes to reach a policy's externals. */
export interface Reach {
  db: Db;
  vault: Vault;
  outbound: Outbound;
}

/** A built-in sanitizer answers as an external would. Arguments stay valid JSON, since only their strings change. */
async function redacted(builtin: string, { declaration, artifact }: Question['request']) {
  const { body } = artifact as { body: string };
  const isJson = (declaration as { on: string }).on === 'tool_input';
  const clean = await redact(builtin, isJson ? JSON.parse(body) : body, screen);
  return { version: 1, answer: { body: isJson ? JSON.stringify(clean) : clean } };
}

async function tokenOf({ db, vault }: Reach, organizationId: string, name: string) {
  // The cause could hold SQL, and this message reaches the agent.
  const token = await vault.credential(db, organizationId, name).catch((cause: unknown) => {
    throw new Error(`The credential ${name} cannot be read.`, { cause });
  });
  if (!token) throw new Error(`The credential ${name} is not stored.`);
  return token;
}

/** Asks externals for an organization. It never runs a command, and `token_env` names a stored credential. */
export const asker =
  (reach: Reach, organizationId: string, limits: ReplyLimits): Ask =>
  async ({ binding: { url, builtin, tokenEnv }, request }) => {
    if (builtin && request.kind === 'sanitizer') return redacted(builtin, request);
    if (builtin) throw new Error(`The built-in "${builtin}" is not supported.`);
    if (!url) throw new Error('The server runs no commands. Bind it to a url.');
    const token = tokenEnv && (await tokenOf(reach, organizationId, tokenEnv));
    return postJson(reach.outbound.for(organizationId).fetch, url, request, limits, token);
  };

const AT_ONCE = 8;

/** Adds each reply, or its error, to `answers`. An external that has failed is not asked the rest. */
export async function answerAll(ask: Ask, questions: readonly Question[], answers: Map<string, unknown>) {
  const failures = new Map<Question['binding'], unknown>();
  const queue = questions.values();
  const work = async () => {
    for (const question of queue) {
      const { key, binding } = question;
      const fail = (error: unknown) => failures.set(binding, error).get(binding);
      answers.set(key, failures.get(binding) ?? (await ask(question).catch(fail)));
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
}

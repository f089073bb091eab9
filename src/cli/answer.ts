import { CheckreinError, type Connection, send } from '../client/request.ts';
import { personConnection } from './connection.ts';
import { type Format, show, warn } from './output.ts';
import { inChunks } from './pages.ts';

type Verb = 'approve' | 'reject';

interface Answered {
  id: string;
  status: string;
  toolName: string;
  agent: { handle: string };
}

type Result = Answered | { id: string; error: { code: string; message: string } };

const MOST_AT_ONCE = 100;

const failed = (id: string, { code, message }: CheckreinError): Result => ({ id, error: { code, message } });

async function answerChunk(connection: Connection, verb: Verb, ids: string[], comment?: string) {
  const query = `mutation($ids: [ID!]!, $comment: String) {
    answers: ${verb}Calls(ids: $ids, comment: $comment) { id status toolName agent { handle } }
  }`;
  try {
    const { data, errors = [] } = await send<{ answers: (Answered | null)[] }>(connection, query, { ids, comment });
    const errorAt = (i: number) => errors.find(({ path }) => path?.[1] === i) ?? errors[0] ?? { message: 'No answer.' };
    return ids.map((id, i) => data?.answers[i] ?? failed(id, CheckreinError.from(errorAt(i))));
  } catch (error) {
    // What earlier chunks did must still be told.
    if (!(error instanceof CheckreinError)) throw error;
    return ids.map((id) => failed(id, error));
  }
}

export async function answer(verb: Verb, ids: string[], { comment, ...format }: Format & { comment?: string }) {
  const connection = personConnection();
  const results: Result[] = [];
  for (const chunk of inChunks([...new Set(ids)], MOST_AT_ONCE)) {
    results.push(...(await answerChunk(connection, verb, chunk, comment)));
  }
  show(format, results, () =>
    results.flatMap((result) =>
      'error' in result
        ? []
        : `${result.id}  ${result.status.toLowerCase()}: ${result.agent.handle}, ${result.toolName}`,
    ),
  );
  for (const result of results) {
    if (!('error' in result)) continue;
    warn(`${result.id}: ${result.error.message}`);
    process.exitCode = 1;
  }
}

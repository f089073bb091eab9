import { z } from 'zod';
import { sha256 } from '../../common/hash.ts';
import type { Binding } from './policy.ts';
import { Invalid, quote } from './source.ts';

export interface ExternalRequest {
  version: 1;
  kind: 'authority' | 'sanitizer' | 'annotation' | 'audience';
  name: string;
  declaration: object;
  artifact: object;
}

/** Something to ask an external. Equal requests have equal keys. */
export interface Question {
  key: string;
  binding: Binding;
  request: ExternalRequest;
}

/** By a question's key: the reply as parsed JSON, or the Error that kept it from coming. */
export type Answers = ReadonlyMap<string, unknown>;

/** Resolves to the reply as parsed JSON. */
export type Ask = (question: Question) => Promise<unknown>;

export function question(
  binding: Binding,
  kind: ExternalRequest['kind'],
  declaration: object,
  artifact: object,
): Question {
  const request = { version: 1, kind, name: binding.name, declaration, artifact } as const;
  return { key: sha256(JSON.stringify(request)), binding, request };
}

const envelope = z.strictObject({ version: z.literal(1), answer: z.unknown() });

export function readReply<T>(reply: unknown, shape: z.ZodType<T>): T {
  if (reply instanceof Error) throw new Invalid(reply.message);
  const opened = envelope.safeParse(reply);
  if (!opened.success) throw new Invalid('The reply must be exactly {"version": 1, "answer": ...}.');
  const answer = shape.safeParse(opened.data.answer);
  if (answer.success) return answer.data;
  const path = ['answer', ...(answer.error.issues[0]?.path ?? [])].join('.');
  throw new Invalid(`The reply is malformed at ${quote(path)}.`);
}

/** Reads the answers at hand, and keeps the questions that have none yet. */
export class Inquiry {
  readonly open = new Map<string, Question>();

  constructor(private readonly answers: Answers) {}

  read<T>(asked: Question, shape: z.ZodType<T>): T | undefined {
    if (this.answers.has(asked.key)) return readReply(this.answers.get(asked.key), shape);
    this.open.set(asked.key, asked);
    return undefined;
  }
}

import { and, eq, sql } from 'drizzle-orm';
import { authorize, type Caller, holds } from '../../../auth/caller.ts';
import { ApiError } from '../../../common/errors.ts';
import { newId } from '../../../common/ids.ts';
import { present } from '../../../common/maps.ts';
import { maskText } from '../../../common/secrets.ts';
import { type Maybe, text, validate } from '../../../common/validate.ts';
import type { Db } from '../../../db/database.ts';
import { change } from '../../../service/change.ts';
import { collection } from '../../../service/collection.ts';
import type { Context } from '../../../service/context.ts';
import { MAX_PAGE_SIZE, type PageArgs, pageFrom } from '../../../service/paging.ts';
import { parseCursor } from '../../../streams/feed.ts';
import { requireModel } from '../../models/store.ts';
import { serverRows } from '../../upstreams/service.ts';
import { yellRows } from '../../yells/service.ts';
import { REQUESTS } from '../instructions.ts';
import { addStep, conversationColumns, freshLease, isRunning, lastAsker, readSteps } from '../store.ts';
import { type Conversation, conversations } from '../tables.ts';
import { READING_RIGHTS } from './confine.ts';
import { runTurn } from './turn.ts';

const MAX_RUNNING = 10;
const MAX_TURNS = 20;

export const conversationRows = collection<Conversation>({
  noun: 'conversation',
  table: conversations,
  columns: conversationColumns,
  scope: 'assistant:use',
  orderBy: 'id',
  newestFirst: true,
});

const requestText = text(10_000).trim().min(1, 'must not be empty');

/** The model remembers what its tools read with the last asker's rights, and would repeat it. */
async function authorizeSequel(db: Db, caller: Caller, conversation: Conversation) {
  const { kind, id } = await lastAsker(db, conversation);
  if (kind === caller.actor.kind && id === caller.actor.id) return;
  const lacking = READING_RIGHTS.find((scope) => !holds(caller, scope));
  if (lacking) throw new ApiError('FORBIDDEN', `Going on from someone else's request needs the scope ${lacking}.`);
}

/** Stores a request and returns. The turn goes on in the background. */
export async function askAssistant(ctx: Context, input: { message: string; conversationId?: Maybe<string> }) {
  authorize(ctx.caller, 'assistant:use');
  const request = await maskText(validate(requestText, input.message, 'message'));
  const { conversation, history } = await change(ctx, 'assistant:use', async (tx) => {
    const { organizationId } = tx;
    const old =
      typeof input.conversationId === 'string' ? await conversationRows.getIn(tx, input.conversationId) : null;
    if (old) await authorizeSequel(tx.db, ctx.caller, old);
    await requireModel(tx.db, organizationId);
    if (old?.status === 'RUNNING') throw new ApiError('CONFLICT', 'The last request is still being worked on.');
    if (old && old.turn >= MAX_TURNS) {
      throw new ApiError('TOO_LARGE', `A conversation takes ${MAX_TURNS} requests. Start another.`);
    }
    const running = and(eq(conversations.organizationId, organizationId), isRunning);
    if ((await tx.db.$count(conversations, running)) >= MAX_RUNNING) {
      throw new ApiError('TOO_LARGE', `${MAX_RUNNING} conversations can run at once. Wait for one to end.`);
    }
    const begun = { status: 'RUNNING' as const, leaseUntil: freshLease };
    const title = request.replace(/\s+/g, ' ').slice(0, 100).toWellFormed();
    const id = old?.id ?? newId('Conversation');
    const [row] = await tx.db
      .insert(conversations)
      .values({ ...begun, organizationId, id, title, turn: 1, lastStep: 0, history: [], createdAt: tx.now })
      .onConflictDoUpdate({
        target: [conversations.organizationId, conversations.id],
        set: { ...begun, turn: sql`${conversations.turn} + 1` },
      })
      .returning();
    const history = [...present(row).history, { role: 'user' as const, content: request }];
    const step = { kind: 'REQUEST' as const, text: request, author: ctx.caller.actor };
    return { conversation: present(await addStep(tx, present(row), step, history)), history };
  });
  ctx.turns.run(conversation, (signal) => runTurn({ ...ctx, signal }, conversation, history));
  return conversation;
}

/** The caller needs no right to the subject here: the agent reads it later, with no more than the caller's rights. */
async function askAbout(
  ctx: Context,
  subjects: Pick<typeof yellRows | typeof serverRows, 'getIn'>,
  id: string,
  request: (id: string) => string,
) {
  const subject = await change<{ id: string }>(ctx, 'assistant:use', (tx) => subjects.getIn(tx, id));
  return askAssistant(ctx, { message: request(subject.id) });
}

export const proposeServerRules = (ctx: Context, id: string) => askAbout(ctx, serverRows, id, REQUESTS.server);

export const investigateYell = (ctx: Context, id: string) => askAbout(ctx, yellRows, id, REQUESTS.yell);

export const improveCoverage = (ctx: Context) => askAssistant(ctx, { message: REQUESTS.coverage });

const numberIn = (cursor: Maybe<string>) => (cursor ? parseCursor(cursor) : 0);

export const listSteps = (ctx: Context, conversation: Conversation, args: PageArgs) =>
  pageFrom(args, {
    read: (limit) => readSteps(ctx.db, conversation, numberIn(args.after), limit),
    count: async () => conversation.lastStep,
    cursorOf: ({ number }) => String(number),
  });

/** The steps behind the cursor, then each new one. The event log says when to look, whichever node runs the turn. */
export async function followSteps(ctx: Context, { id, after }: { id: string; after?: Maybe<string> }) {
  const conversation = await conversationRows.get(ctx, id);
  let last = numberIn(after);
  const news = (await ctx.streams.events.follow(ctx, null, null)).select(({ subjectId }) => subjectId === id);
  return (async function* () {
    let more = true;
    while (more || !(await news.next()).done) {
      const steps = await readSteps(ctx.db, conversation, last, MAX_PAGE_SIZE);
      yield* steps;
      last = steps.at(-1)?.number ?? last;
      more = steps.length === MAX_PAGE_SIZE;
    }
  })();
}

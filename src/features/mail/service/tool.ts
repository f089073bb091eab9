import type { Tool } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { callingAgent } from '../../../auth/caller.ts';
import { ApiError } from '../../../common/errors.ts';
import { validate } from '../../../common/validate.ts';
import type { Context } from '../../../service/context.ts';
import type { Run, ServedTool } from '../../../service/served-tool.ts';
import { MAIL_TOOLS, type MailToolName } from '../catalog.ts';
import { accountOf } from '../store.ts';
import type { MailAccount } from '../tables.ts';

export type MailCall = Run & { account: MailAccount };

type Steps<Input, Prepared> =
  | { prepare?: undefined; run(input: Input, call: MailCall): Promise<object> }
  | {
      /** Gives what the gate sees and `run` gets. See `ServedTool`. */
      prepare(input: Input, call: Pick<MailCall, 'ctx' | 'signal' | 'account'>): Promise<Prepared>;
      run(prepared: Prepared, call: MailCall): Promise<object>;
    };

export const callersAccount = ({ db, caller }: Context) => accountOf(db, caller.organizationId, callingAgent(caller));

async function withAccount<Call extends { ctx: Context }>(call: Call) {
  const account = await callersAccount(call.ctx);
  if (!account) throw new ApiError('FORBIDDEN', 'This agent has no mail account. An administrator can assign one.');
  return { ...call, account };
}

/** A tool of the catalog, on the calling agent's account. What `run` returns is sent as JSON. */
export function mailTool<Input, Prepared extends Run['arguments']>(
  name: MailToolName,
  schema: z.ZodType<Input>,
  steps: Steps<Input, Prepared>,
): ServedTool {
  const inputSchema = z.toJSONSchema(schema, { io: 'input' }) as Tool['inputSchema'];
  const inputOf = (call: Pick<Run, 'arguments'>) => validate(schema, call.arguments, 'arguments');
  return {
    definition: { name, description: MAIL_TOOLS[name].description, inputSchema },
    ...(steps.prepare && { prepare: async (call) => steps.prepare(inputOf(call), await withAccount(call)) }),
    async run(run) {
      const call = await withAccount(run);
      const answer = await (steps.prepare ? steps.run(run.arguments as Prepared, call) : steps.run(inputOf(run), call));
      return { content: [{ type: 'text', text: JSON.stringify(answer) }] };
    },
  };
}

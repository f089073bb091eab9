import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/server';
import type { Remedy } from '../../../engine/types.ts';
import type { Context } from '../../../service/context.ts';
import type { Run, ServedTool } from '../../../service/served-tool.ts';
import type { CallStatus } from '../../decisions/tables.ts';
import { applyRemedy } from '../../flow-sessions/remedy.ts';

export interface Ending {
  status: CallStatus;
  result: CallToolResult;
  error?: unknown;
}

function textOf(block: ContentBlock) {
  if (block.type === 'text') return block.text;
  if (block.type === 'resource_link') return block.uri;
  if (block.type === 'resource' && 'text' in block.resource) return block.resource.text;
  return `[Checkrein left out this ${block.type}, which a sanitizer cannot read.]`;
}

/** Stands between a tool and the agent where the flow policy sanitizes or withholds what the tool gives. */
class Delivery {
  #reports = 0;
  #cleaning: Promise<void> | undefined;

  constructor(
    private readonly ctx: Context,
    private readonly remedy: Remedy,
    private readonly notify: Run['onProgress'],
  ) {}

  /** The tool's own numbers could carry data, so reports are counted. One that finds the sanitizer busy is dropped. */
  readonly onProgress: Run['onProgress'] = ({ message }) => {
    this.#cleaning ??= this.#pass(message).then((clean) => {
      this.#cleaning = undefined;
      const said = clean.withheld || clean.result === undefined ? {} : { message: String(clean.result) };
      this.notify?.({ progress: ++this.#reports, ...said });
    });
  };

  /** The result is built anew from what passed, so no `_meta`, annotation or error's data comes along. */
  async ending({ status, result, error }: Ending, tool: ServedTool): Promise<Omit<Ending, 'status'>> {
    await this.#cleaning;
    // The server wrote this one.
    if (status === 'UNKNOWN') return { result, error };
    const [text, structured] = await Promise.all([
      this.#pass(result.content.map(textOf).join('\n')),
      this.#pass(result.structuredContent),
    ]);
    const failed = status === 'FAILED';
    const saying = (words: string, isError: boolean): CallToolResult => ({
      content: [{ type: 'text', text: words }],
      ...(isError && { isError }),
    });
    const instead = (reason: string) => ({
      // A client rejects a success that lacks the structured content which the tool promises.
      result: saying(
        `Checkrein: ${failed ? 'The call failed.' : 'The call succeeded; do not repeat it.'} ${reason}`,
        failed || tool.definition.outputSchema !== undefined,
      ),
    });
    if (text.withheld) return instead(text.reason);
    if (structured.withheld) return instead(structured.reason);
    const rest = structured.result === undefined ? {} : { structuredContent: structured.result };
    return { result: { ...saying(String(text.result), failed), ...rest } };
  }

  #pass(value: unknown) {
    const { ctx, remedy } = this;
    return applyRemedy(ctx, ctx.caller.organizationId, value === undefined ? undefined : remedy, value);
  }
}

/** Nothing where the tool's output may pass unchanged. */
export const deliveryFor = (ctx: Context, remedy: Remedy | undefined, notify: Run['onProgress']) =>
  remedy?.withhold || remedy?.output ? new Delivery(ctx, remedy, notify) : undefined;

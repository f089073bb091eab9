import { type Client, isSpecType } from '@modelcontextprotocol/client';
import { z } from 'zod';
import { identifier } from '../../common/validate.ts';
import { canonicalArguments } from '../../engine/arguments.ts';
import type { Definition } from '../tools/tables.ts';
import { Fault } from './failures.ts';

const MAX_TOOLS = 1000;
const MAX_PAGES = 1000;
const MAX_TOOL_SIZE = 256 * 1024;
const MAX_LIST_SIZE = 8 * 2 ** 20;
const WALK_MS = 30_000;

const page = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().max(8192).nullish() });

/** Keeps what reaches a model. Undefined for a tool that is malformed, too deep or too large. */
function admit(tool: unknown) {
  try {
    const size = canonicalArguments(tool).json.length;
    if (size > MAX_TOOL_SIZE || !isSpecType.Tool(tool)) return undefined;
    const { name, title, description, inputSchema, outputSchema, annotations } = tool;
    const kept = { name: identifier.parse(name), title, description, inputSchema, outputSchema, annotations };
    return { size, definition: JSON.parse(JSON.stringify(kept)) as Definition };
  } catch {
    return undefined;
  }
}

/** Every page of an upstream's tools. Of two with one name, the first counts. */
export async function readListing(client: Client) {
  const tools = new Map<string, Definition>();
  const cursors = new Set<string | undefined>();
  const deadline = Date.now() + WALK_MS;
  let [size, skipped] = [0, 0];
  let cursor: string | undefined;
  // The first page's cursor is undefined, so the last page's counts as a repeat.
  while (client.getServerCapabilities()?.tools && !cursors.has(cursor)) {
    if (cursors.add(cursor).size > MAX_PAGES) throw new Fault(`Its list of tools has over ${MAX_PAGES} pages.`);
    const request = { method: 'tools/list', params: { cursor } };
    const result = await client.request(request, page, { timeout: Math.max(deadline - Date.now(), 1) });
    for (const tool of result.tools) {
      const admitted = admit(tool);
      if (!admitted) skipped++;
      else if (!tools.has(admitted.definition.name)) {
        tools.set(admitted.definition.name, admitted.definition);
        size += admitted.size;
      }
      if (tools.size + skipped > MAX_TOOLS) throw new Fault(`It lists over ${MAX_TOOLS} tools.`);
      if (size > MAX_LIST_SIZE) throw new Fault(`Its list of tools is over ${MAX_LIST_SIZE / 2 ** 20} MiB.`);
    }
    cursor = result.nextCursor ?? undefined;
  }
  return { tools: [...tools.values()], skipped, protocolVersion: client.getNegotiatedProtocolVersion() ?? null };
}

export type Listing = Awaited<ReturnType<typeof readListing>>;

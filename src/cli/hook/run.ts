import { readFileSync } from 'node:fs';
import { readText } from '../../client/read.ts';
import { DEFAULT_URL, request } from '../../client/request.ts';
import { atStart } from './briefing.ts';
import { afterCall, beforeCall } from './calls.ts';
import {
  FILE_VARIABLE,
  HOST_TIMEOUT_SECONDS,
  type Hook,
  type HookConfig,
  type HookInput,
  type HookOutput,
  parseObject,
} from './protocol.ts';

const LONGEST_SECONDS = HOST_TIMEOUT_SECONDS - 30;
const REQUEST_MS = 10_000;
const MAX_INPUT_BYTES = 64 * 2 ** 20;

interface HookEvent {
  handle(hook: Hook, input: HookInput): Promise<HookOutput | undefined>;
  /** Whether a failure of the hook must block what Claude Code was about to do. */
  blocks: boolean;
}

/** The events that are handled, and so installed. */
export const EVENTS = new Map<string, HookEvent>([
  ['SessionStart', { handle: atStart, blocks: false }],
  ['PreToolUse', { handle: beforeCall, blocks: true }],
  ['PostToolUse', { handle: afterCall, blocks: false }],
  ['PostToolUseFailure', { handle: afterCall, blocks: false }],
]);

async function readInput() {
  const text = await readText(process.stdin, (bytes) => {
    if (bytes > MAX_INPUT_BYTES) process.stdin.destroy(new Error("The hook's input is larger than 64 MiB."));
  });
  const input = parseObject(text);
  const { hook_event_name, session_id } = input ?? {};
  if (typeof hook_event_name !== 'string' || typeof session_id !== 'string' || !session_id) {
    throw new Error("The hook's input must be a JSON object with hook_event_name and session_id.");
  }
  return { ...input, hook_event_name, session_id };
}

const print = (output: HookOutput) =>
  new Promise<void>((resolve, reject) => {
    process.stdout.write(`${JSON.stringify(output)}\n`, (error) => (error ? reject(error) : resolve()));
  });

/** The saved admin key is never read, and the server refuses any key but an agent's. */
function readHookConfig(file: string | undefined): HookConfig {
  const { env } = process;
  const { url, key, protect } = file
    ? (parseObject(readFileSync(file, 'utf8')) ?? {})
    : { url: env.CHECKREIN_URL || DEFAULT_URL, key: env.CHECKREIN_KEY, protect: [] };
  if (typeof url !== 'string' || typeof key !== 'string' || !key || !Array.isArray(protect)) {
    throw new Error("The hook has no agent's key; run `checkrein hook install`.");
  }
  return { url, key, protect: file ? [file, ...protect] : protect };
}

function allowedMs() {
  const seconds = Number(process.env.CHECKREIN_HOOK_SECONDS || LONGEST_SECONDS);
  if (seconds > 0 && seconds <= LONGEST_SECONDS) return Math.ceil(seconds * 1000);
  throw new Error(`CHECKREIN_HOOK_SECONDS must be above 0 and at most ${LONGEST_SECONDS}.`);
}

/** Answers one event of Claude Code, from standard input to standard output. */
export async function run() {
  let blocks = true;
  // Only exit code 2 blocks a call; after any other failure Claude Code would run it.
  const fail = (error: unknown) => {
    const message = error instanceof Error ? error.message : String(error);
    console.error(`${blocks ? 'Checkrein refused this call' : 'The Checkrein hook failed'}: ${message}`);
    process.exit(blocks ? 2 : 1);
  };
  process.on('uncaughtException', fail);
  try {
    const ms = allowedMs();
    const deadline = Date.now() + ms;
    const requestMs = Math.min(ms, REQUEST_MS);
    const timer = setTimeout(fail, ms + requestMs, 'No answer came in time.');
    const input = await readInput();
    const event = EVENTS.get(input.hook_event_name);
    if (event) {
      blocks = event.blocks;
      const file = process.env[FILE_VARIABLE];
      const config = readHookConfig(file);
      const ask: Hook['ask'] = (query, variables) => request(config, query, variables, AbortSignal.timeout(requestMs));
      const hook: Hook = { ask, url: config.url, deadline, protect: config.protect, file };
      const output = await event.handle(hook, input);
      if (output) await print(output);
      // Claude Code reads the output only after exit code 0, so nothing may fail from here on.
      clearTimeout(timer);
      await hook.afterOutput?.().catch((error) => console.error(`The delivery is not recorded: ${error.message}`));
    }
    process.exit(0);
  } catch (error) {
    fail(error);
  }
}

import type { CallToolResult, Progress, Tool } from '@modelcontextprotocol/server';
import type { Context } from './context.ts';

/** One allowed call of a tool that the server runs itself. */
export interface Run {
  ctx: Context;
  sessionId: string;
  decisionId: string;
  arguments: Record<string, unknown>;
  /** Fires when the caller cancels, or the agent is stopped. */
  signal: AbortSignal;
  onProgress?: ((progress: Progress) => void) | undefined;
}

/** The call may have taken effect. Its message is written for the caller. */
export class UnknownOutcome extends Error {}

/**
 * A tool that the server runs itself: an upstream's, or one of its own.
 * `run` throws an ApiError only if the call certainly had no effect; after any other error the outcome is unknown.
 */
export interface ServedTool {
  definition: Tool;
  /**
   * Gives the arguments that the gate sees and `run` gets, such as a reply with its final recipients. Nothing is
   * decided yet, so it must have no effect. The same call must give the same arguments, or no retry finds its approval.
   */
  prepare?(call: Pick<Run, 'ctx' | 'arguments' | 'signal'>): Promise<Run['arguments']>;
  run(run: Run): Promise<CallToolResult>;
}

/** Where served tools come from. Whether an agent may see or call one is for the grid to say. */
export interface ToolSource {
  list(ctx: Context): Promise<readonly ServedTool[]>;
  /** On the path of every call, so it should need no SQL when warm. */
  find(ctx: Context, name: string): Promise<ServedTool | undefined>;
}

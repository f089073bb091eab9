/** The fields of Claude Code's hook input that are used here. */
export interface HookInput {
  hook_event_name: string;
  session_id: string;
  /** Set inside a subagent. */
  agent_id?: string;
  cwd?: string;
}

export interface ToolInput extends HookInput {
  tool_name: string;
  tool_use_id: string;
  tool_input: Record<string, unknown>;
  tool_response?: { backgroundTaskId?: string; interrupted?: boolean } | null;
  is_interrupt?: boolean;
  /** For an MCP tool: its server, and the scope of Claude Code's configuration that this comes from. */
  mcp_server?: { name?: unknown; source?: unknown } | null;
}

export interface HookOutput {
  continue?: false;
  stopReason?: string;
  hookSpecificOutput?: {
    hookEventName: string;
    /** Never "allow", which would skip Claude Code's own permission prompt. */
    permissionDecision?: 'deny';
    permissionDecisionReason?: string;
    additionalContext?: string;
  };
}

/** What the hook's file holds. */
export interface HookConfig {
  url: string;
  key: string;
  /** Files and folders that no call may name. */
  protect: string[];
}

/** What an event's handler works with. */
export interface Hook {
  /** One operation, as the agent. */
  ask<Data>(query: string, variables?: object): Promise<Data>;
  /** The server's address. */
  url: string;
  /** When to stop waiting for a person. */
  deadline: number;
  protect: string[];
  /** The hook's file, unless the key came from the environment. */
  file: string | undefined;
  /** Set by a handler, for what may only be done once the output is written. */
  afterOutput?: () => Promise<void>;
}

/** The variable through which a settings file names the hook's file. */
export const FILE_VARIABLE = 'CHECKREIN_HOOK_FILE';

/** After this long Claude Code gives up on the hook. */
export const HOST_TIMEOUT_SECONDS = 600;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** JSON with or without a BOM. The parser's own message is dropped, since it can quote a secret. */
export function parseObject(text: string) {
  try {
    const value: unknown = JSON.parse(text.replace(/^\uFEFF/, ''));
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

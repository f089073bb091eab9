import type { Caller } from '../auth/caller.ts';
import type { Outbound } from '../common/outbound.ts';
import type { Db } from '../db/database.ts';
import type { Ledger } from '../db/ledger.ts';
import type { Turns } from '../features/assistant/turns.ts';
import type { Vault } from '../features/credentials/vault.ts';
import type { FlowFiles } from '../features/flow/files.ts';
import type { Upstreams } from '../features/upstreams/upstreams.ts';
import type { Gate } from '../gate/gate.ts';
import type { Streams } from '../streams/streams.ts';

/** The parts of a running server that features use. */
export interface Services {
  db: Db;
  ledger: Ledger;
  gate: Gate;
  streams: Streams;
  outbound: Outbound;
  vault: Vault;
  /** The configuration agent's work in the background. */
  turns: Turns;
  /** A `ToolSource`. */
  upstreams: Upstreams;
  /** The organizations for which the operator has lifted the mailbox's guard on trash and junk. */
  trashAllowedIn: ReadonlySet<string>;
  /** For a flow change while GitHub sync is on. Gives the URL, or null if the branch has these files already. */
  openPullRequest(ctx: Context, files: FlowFiles, note: string | null): Promise<string | null>;
}

/** One operation by one caller. */
export interface Context extends Services {
  caller: Caller;
  /** Fires when a subscription ends. */
  signal: AbortSignal;
  /** The operation is part of an allowed call of this tool, and is not decided again. */
  allowedTool?: string;
}

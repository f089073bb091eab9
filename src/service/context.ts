import type { Caller } from '../auth/caller.ts';
import type { Outbound } from '../common/outbound.ts';
import type { Db } from '../db/database.ts';
import type { Ledger } from '../db/ledger.ts';
import type { Vault } from '../features/credentials/vault.ts';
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
  /** A `ToolSource`. */
  upstreams: Upstreams;
  /** The organizations for which the operator has lifted the mailbox's guard on trash and junk. */
  trashAllowedIn: ReadonlySet<string>;
}

/** One operation by one caller. */
export interface Context extends Services {
  caller: Caller;
  /** Fires when a subscription ends. */
  signal: AbortSignal;
  /** The operation is part of an allowed call of this tool, and is not decided again. */
  allowedTool?: string;
}

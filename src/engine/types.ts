import type { Arguments } from './arguments.ts';
import type { Answers, FlowPolicy, Question, Sanitizer, Trajectory } from './flow/index.ts';
import type { Row, ToolSettings, Workflows } from './grid.ts';
import type { Draw, Meter } from './meter.ts';
import type { PolicyFacts, Progress } from './onboarding.ts';
import type { Firing, RuleSet } from './rules.ts';

export type Outcome = 'ALLOW' | 'DENY' | 'ASK' | 'LIMITED' | 'PAUSED';

export const REASON_CODES = {
  ALL_PAUSED: 'Every agent is paused.',
  AGENT_PAUSED: 'This agent is paused.',
  AGENT_KILLED: 'This agent was killed.',
  AGENT_RETIRED: 'This agent was retired.',
  SESSION_ENDED: 'The session has ended.',
  UNKNOWN_TOOL: 'The tool has no workflow.',
  TOOL_DISABLED: 'The tool is switched off.',
  TOOL_CHANGED: "The tool's MCP server has changed its definition, and nobody has accepted that.",
  NOT_ONBOARDED: 'A mandatory policy is not acknowledged.',
  PERMISSION: "The agent's cell of the grid refuses or holds the call.",
  CEILING: 'A ceiling refuses or holds the call.',
  FLOW: 'The flow policy refuses or holds the call.',
  BUDGET: 'A limit lacks room for the call.',
  MAILBOX: 'The agent has no mail account, or the message may not go to these recipients.',
  RULE: 'A rule refuses the call, or stops the agent.',
  APPROVAL_REJECTED: 'A person rejected this very call.',
  TOO_MANY_APPROVALS: 'The agent has as many calls waiting for a person as it may.',
} as const;

export type ReasonCode = keyof typeof REASON_CODES;

export interface Reason {
  code: ReasonCode;
  message: string;
}

export type AgentStatus = 'ACTIVE' | 'PAUSED' | 'KILLED' | 'RETIRED';

export interface Stop {
  reason: string | null;
}

export interface AgentFacts {
  id: string;
  handle: string;
  status: AgentStatus;
  /** What set the status. */
  intervention: Stop | null;
  /** Changes whenever the agent is stopped or resumed, which gives its thresholds fresh windows. */
  epoch: string;
  trialUntil: Date | null;
  row: Row;
  progress: Progress;
}

export interface ToolFacts extends ToolSettings {
  /** A change to its definition waits for a person. */
  held?: boolean;
  /** Its MCP server's own name for it. */
  upstreamName?: string | null;
}

export interface SessionFacts {
  agentId: string;
  ended: boolean;
  /** It moves to each new version of the flow policy. */
  standing?: boolean;
  flowVersionId: string;
}

export interface FlowVersionFacts {
  number: number;
  /** Null if it no longer loads. */
  policy: FlowPolicy | null;
}

/** Something that narrowed one half of a session's label, as a refusal names it. */
export interface Cause {
  dimension: 'trust' | 'audience';
  by: string;
}

export interface SessionFlow {
  /** How many changes it has been through. */
  number: number;
  trajectory: Trajectory;
  causes: readonly Cause[];
}

export type ApprovalStatus = 'PENDING' | 'APPROVED' | 'USED' | 'REJECTED' | 'EXPIRED' | 'CANCELLED';

export interface ApprovalFacts {
  id: string;
  status: ApprovalStatus;
  reasons: readonly Reason[];
  comment: string | null;
  expiresAt: Date;
}

export interface OpenApprovals {
  count: number;
  firstExpiry: number;
}

export interface GrantFacts {
  id: string;
  expiresAt: Date;
}

export interface MailboxFacts {
  id: string;
  sendLimit: number;
  sendWindowSeconds: number;
  /** Addresses and `@domain` entries. Null allows everyone. */
  allowlist: readonly string[] | null;
}

export interface Settings {
  approvalAnswerSeconds: number;
  maxOpenApprovals: number;
  flowEnforced: boolean;
}

/** The organization's policy, as far as the calls at hand need it. */
export interface Snapshot {
  /** The pause-all in force. */
  pauseAll: Stop | null;
  internalDomains: readonly string[];
  settings: Settings;
  workflows: Workflows;
  /** The written policies in force, highest priority first. */
  policies: readonly PolicyFacts[];
  rules: RuleSet;
  /** By id. */
  flowVersions: ReadonlyMap<string, FlowVersionFacts>;
  tools: ReadonlyMap<string, ToolFacts>;
  agents: ReadonlyMap<string, AgentFacts>;
  /** By agent, for calls that send mail. */
  mailboxes: ReadonlyMap<string, MailboxFacts | null>;
}

/** What the agents' own activity has left behind. */
export interface State {
  sessions: ReadonlyMap<string, SessionFacts>;
  /** By session, for calls that the flow policy has a rule for. */
  flows: ReadonlyMap<string, SessionFlow>;
  meters: ReadonlyMap<string, Meter>;
  /** By `callKey`. */
  approvals: ReadonlyMap<string, readonly ApprovalFacts[]>;
  /** The pending ones, by agent. */
  openApprovals: ReadonlyMap<string, OpenApprovals>;
  /** By `grantKey`. */
  grants: ReadonlyMap<string, GrantFacts>;
}

export interface Call {
  agentId: string;
  sessionId: string;
  tool: string;
  arguments: Arguments;
  /** Of the canonical, unmasked arguments. */
  hash: string;
  /** Kinds of credential found in the arguments. */
  secrets: readonly string[];
  /** The server runs the tool itself, and will apply the verdict's remedy. */
  served?: boolean;
  /** What the flow policy's externals have said of this call. */
  answers?: Answers;
}

/** One gate's objection to a call. */
export interface Finding extends Reason {
  outcome: Exclude<Outcome, 'ALLOW'>;
  /** A trial lets the call through in spite of it. */
  waivable?: boolean;
  /** It is only recorded, since the flow policy is not enforced. */
  unenforced?: boolean;
  retryAt?: number;
}

export interface FlowChange {
  trajectory: Trajectory;
  /** What the call reserves. */
  effects: readonly string[];
}

/** What the server must do when it runs the tool, for the session's label to be true. */
export interface Remedy {
  tool: string;
  /** Run the tool with these arguments instead. */
  input?: { sanitizer: Sanitizer; arguments: Arguments };
  /** Pass the result through this. */
  output?: Sanitizer;
  /** Show nothing of the result. */
  withhold: boolean;
  limits: FlowPolicy['limits'];
}

/** What the flow policy makes of a call. */
export interface Passage {
  findings: readonly Finding[];
  /** What must be asked first. Until then the findings refuse. */
  questions?: readonly Question[];
  /** What follows if the call is allowed. */
  change?: FlowChange;
  remedy?: Remedy;
}

export type Charge = Pick<Draw, 'meter' | 'units' | 'untimed'>;

export interface Verdict {
  outcome: Outcome;
  reasons: readonly Reason[];
  /** The outcome without the agent's trial and with the flow policy enforced, where that differs. */
  wouldHaveBeen: Outcome | null;
  workflow: string | null;
  units: number;
  retryAt: number | null;
  /** Null for an ASK that needs a new approval. An ALLOW uses it up. */
  approvalId: string | null;
  grantId: string | null;
  /** What to add to the meters. */
  charges: readonly Charge[];
  /** The rules that fired, weakest action first. */
  fired: readonly Firing[];
  flowVersion: number | null;
  /** Only an ALLOW has a change or a remedy. With questions, answer them and decide again. */
  flow: Omit<Passage, 'findings'> & { unenforced?: readonly Reason[] };
}

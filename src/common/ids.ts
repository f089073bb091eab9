import { typeidUnboxed } from 'typeid-js';

export const PREFIXES = {
  Agent: 'agt',
  ApiKey: 'key',
  Approval: 'apr',
  Conversation: 'cnv',
  Credential: 'crd',
  Decision: 'dec',
  Document: 'doc',
  MailSend: 'snd',
  FlowPolicyVersion: 'flv',
  Grant: 'grt',
  Event: 'evt',
  Intervention: 'int',
  Judgement: 'jdg',
  MailAccount: 'mac',
  MailFilter: 'mfl',
  McpServer: 'mcp',
  Memory: 'mem',
  NotificationChannel: 'chn',
  NotificationDelivery: 'dlv',
  Policy: 'pol',
  PolicyVersion: 'pov',
  Organization: 'org',
  PermissionsVersion: 'prm',
  Proposal: 'prp',
  Rule: 'rul',
  RuleVersion: 'ruv',
  Session: 'ses',
  Tool: 'tol',
  Yell: 'yel',
} as const;

export type Kind = keyof typeof PREFIXES;

const KINDS = new Map(Object.entries(PREFIXES).map(([kind, prefix]) => [`${prefix}_`, kind as Kind]));

export const newId = (kind: Kind): string => typeidUnboxed(PREFIXES[kind]);

export const kindOf = (id: string) => KINDS.get(id.slice(0, 4));

const digits = (value: number) => value.toString(32).padStart(10, '0');

/** The id of a log entry holds its sequence number, which spares the busiest tables an index. */
export const logId = (kind: Kind, organizationId: string, sequence: number, time: Date) =>
  `${PREFIXES[kind]}_${digits(time.getTime())}${digits(sequence)}${organizationId.slice(-6)}`;

/** Zero, which no entry has, for what is not a log entry's id. */
export const sequenceOf = (id: string) => Math.max(Number.parseInt(id.slice(14, 24), 32) || 0, 0);

/** When a log entry was made, in milliseconds. */
export const timeOf = (id: string) => Number.parseInt(id.slice(4, 14), 32);

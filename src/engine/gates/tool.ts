import type { Gate } from '../case.ts';
import type { Finding } from '../types.ts';

const UNKNOWN: Finding = {
  outcome: 'DENY',
  code: 'UNKNOWN_TOOL',
  message: 'This tool is not assigned to a workflow; do without it until an administrator registers it.',
  waivable: true,
};

const DISABLED: Finding = {
  outcome: 'DENY',
  code: 'TOOL_DISABLED',
  message: 'This tool is switched off; do without it.',
};

const CHANGED: Finding = {
  outcome: 'DENY',
  code: 'TOOL_CHANGED',
  message: "This tool's definition has changed; do without it until an administrator accepts the change.",
};

export const toolGate: Gate = ({ tool, workflow, agent, call }) => {
  const findings = workflow ? [] : [UNKNOWN];
  if (!tool.enabled || agent.row.toolsOff.has(call.tool)) findings.push(DISABLED);
  if (tool.held) findings.push(CHANGED);
  return findings;
};

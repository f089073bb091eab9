import type { Bound, Gate } from '../case.ts';
import type { Finding } from '../types.ts';

function explain({ workflow, source, when }: Bound, verb: string, advice: string) {
  const owner = source === 'CEILING' ? "The organization's ceiling" : "This agent's permission";
  return `${owner} for ${workflow.key} ${verb}${when ? ` when ${when}` : ''}; ${advice}.`;
}

export const gridGate: Gate = ({ bounds }) => {
  const findings: Finding[] = [];
  for (const bound of bounds) {
    const { permission, source: code, waivable } = bound;
    if (permission.effect === 'DENY') {
      findings.push({ outcome: 'DENY', code, waivable, message: explain(bound, 'denies calls', 'do not retry') });
    } else if (permission.effect === 'ASK') {
      const message = explain(bound, 'holds calls for a person', 'wait for approval');
      findings.push({ outcome: 'ASK', code, waivable, message });
    }
  }
  return findings;
};

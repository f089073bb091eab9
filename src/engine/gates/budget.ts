import type { Gate } from '../case.ts';
import type { Finding } from '../types.ts';

export const budgetGate: Gate = ({ bounds }) =>
  bounds
    .filter(({ permission }) => permission.limit)
    .map(
      ({ workflow, waivable }): Finding => ({
        outcome: 'LIMITED',
        code: 'BUDGET',
        message: `Calls in ${workflow.key} are limited; try again later.`,
        waivable,
      }),
    );

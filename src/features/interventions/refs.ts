import { enumOf } from '../../graphql/builder.ts';
import { nodeRef } from '../../graphql/node.ts';
import { interventionRows } from './service/stops.ts';
import type { Severity } from './tables.ts';

export const InterventionRef = nodeRef('Intervention', interventionRows.find);

export const SeverityEnum = enumOf<Severity>('Severity', 'How serious something is.', {
  LOW: 'For the record.',
  MEDIUM: 'Worth a look.',
  HIGH: 'Needs attention.',
  CRITICAL: 'Needs attention now.',
});

import { builder, enumOf } from '../../graphql/builder.ts';
import { connectionRef } from '../../graphql/connection.ts';
import { nodeRef } from '../../graphql/node.ts';
import type { PauseAllState } from './service/control.ts';
import { interventionRows } from './service/stops.ts';
import type { Severity } from './tables.ts';

export const InterventionRef = nodeRef('Intervention', interventionRows.find);

export const SeverityEnum = enumOf<Severity>('Severity', 'How serious something is.', {
  LOW: 'For the record.',
  MEDIUM: 'Worth a look.',
  HIGH: 'Needs attention.',
  CRITICAL: 'Needs attention now.',
});

export const InterventionConnection = connectionRef(InterventionRef, 'log');

export const PauseAllRef = builder.objectRef<PauseAllState>('PauseAllState');

export { currentPauseAll } from './service/control.ts';
export { listInterventions } from './service/stops.ts';

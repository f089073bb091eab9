import { builder } from '../../graphql/builder.ts';
import type { Model } from './tables.ts';

export const ModelRef = builder.objectRef<Model>('Model');

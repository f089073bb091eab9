import type { FlowContent } from './store.ts';
import type { NamedSource } from './tables.ts';

/** All that a repository holds of a flow policy. */
export interface FlowFiles {
  source: string;
  tests: readonly NamedSource[];
  /** The organization's own, and no shipped ones. */
  batteries: readonly NamedSource[];
}

export const filesOf = ({ source, tests, batteries }: FlowContent, custom: readonly NamedSource[]): FlowFiles => ({
  source,
  tests,
  batteries: custom.filter((own) => batteries.some(({ name }) => name === own.name)),
});

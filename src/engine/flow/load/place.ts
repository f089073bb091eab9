import type { FlowWarning } from '../policy.ts';
import { attempt, FlowError, type Position } from '../source.ts';
import type { Lines } from './lines.ts';

/** Where a value stands in a policy file. A missing value stands where its nearest parent does. */
export class Place {
  constructor(
    readonly file: string,
    readonly isRoot: boolean,
    private readonly lines: Lines,
    private readonly warnings: FlowWarning[],
  ) {}

  get position(): Position {
    return { file: this.file, line: this.lines.line };
  }

  at(...path: readonly PropertyKey[]) {
    const lines = path.reduce<Lines>(
      ({ line, children }, key) => children.get(String(key)) ?? { line, children: new Map() },
      this.lines,
    );
    return new Place(this.file, this.isRoot, lines, this.warnings);
  }

  error(reason: string) {
    return new FlowError(this.position, reason);
  }

  warn(reason: string) {
    this.warnings.push({ ...this.position, reason });
  }

  /** Blames this place for an invalid value. */
  check<T>(work: () => T): T {
    return attempt(work, (reason) => {
      throw this.error(reason);
    });
  }
}

export interface Placed<T> {
  value: T;
  place: Place;
}

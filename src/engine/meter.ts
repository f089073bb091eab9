/** The moment at which a meter's total reached a value. */
export interface Mark {
  total: bigint;
  at: number;
}

/**
 * A running total of charges. Usage in a rolling window is the total now less the total at the
 * window's start, so its cost does not grow with use.
 */
export interface Meter {
  total: bigint;
  /**
   * By window length: the total at the window's start. It may lag, and so overstate usage,
   * only while even the overstated usage leaves room.
   */
  expired: Map<number, bigint>;
  /** In order: the charges whose leaving a window could matter to the calls at hand. */
  marks: Mark[];
}

/** A charge to a meter, and the limit that it must stay within. */
export interface Draw {
  meter: string;
  units: number;
  max: number;
  windowSeconds: number;
  /** Nobody will ask when it fits, so no marks are needed. */
  untimed?: boolean;
}

export const usage = (meter: Meter, windowSeconds: number) => meter.total - (meter.expired.get(windowSeconds) ?? 0n);

export const fits = (meter: Meter, { units, max, windowSeconds }: Draw) =>
  usage(meter, windowSeconds) + BigInt(units) <= max;

/** When enough will have left the window for the draw to fit. A charge with no mark was made just now. */
export function fitsAt(meter: Meter, { units, max, windowSeconds }: Draw, now: number) {
  const mustExpire = meter.total + BigInt(units - max);
  return (meter.marks.find(({ total }) => total >= mustExpire)?.at ?? now) + windowSeconds * 1000;
}

/** What is used and left of a limit, and when more is free. The meter must have been read for a draw of one. */
export function standing(meter: Meter, draw: Draw, now: number) {
  const used = Number(usage(meter, draw.windowSeconds));
  const remaining = Math.max(draw.max - used, 0);
  const nextFreeAt = remaining < draw.max ? new Date(fitsAt(meter, { ...draw, units: remaining + 1 }, now)) : null;
  return { used, remaining, nextFreeAt };
}

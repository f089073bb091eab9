import { kindOf } from '../../common/ids.ts';
import type { Mark, Meter } from '../../engine/meter.ts';

/** So many of a meter's latest charges keep their exact time. */
const EXACT = 1000;
/** Older ones are merged into about this many steps. */
const STEPS = 500n;

interface Clock {
  now: number;
}

/** Works out a window's start when the engine asks, which spares each call a pass to find its draws. */
class Windows extends Map<number, bigint> {
  readonly marks: Mark[] = [];
  /** The total before the first mark. */
  floor = 0n;
  longest = 0;

  constructor(private readonly clock: Clock) {
    super();
  }

  /** How many marks have left the window. */
  passed(windowSeconds: number) {
    const start = this.clock.now - windowSeconds * 1000;
    let [low, high] = [0, this.marks.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.marks[middle] as Mark).at <= start) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  override get(windowSeconds: number) {
    this.longest = Math.max(this.longest, windowSeconds);
    const passed = this.passed(windowSeconds);
    return passed > 0 ? (this.marks[passed - 1] as Mark).total : this.floor;
  }
}

/** A meter in memory of bounded size. */
export class ReplayMeter implements Meter {
  total = 0n;
  readonly expired: Windows;
  readonly marks: Mark[];

  constructor(private readonly clock: Clock) {
    this.expired = new Windows(clock);
    this.marks = this.expired.marks;
  }

  charge(units: number) {
    this.total += BigInt(units);
    const last = this.marks.at(-1);
    if (last?.at === this.clock.now) last.total = this.total;
    else if (this.marks.push({ total: this.total, at: this.clock.now }) > 2 * EXACT) this.#compact();
  }

  /** A merged charge leaves its window a little late. */
  #compact() {
    const { marks, expired } = this;
    expired.floor = marks.splice(0, expired.passed(expired.longest)).at(-1)?.total ?? expired.floor;
    const old = marks.splice(0, Math.max(marks.length - EXACT, 0));
    const step = ((old.at(-1)?.total ?? 0n) - expired.floor) / STEPS + 1n;
    marks.unshift(
      ...old.filter(({ total }, i) => i === old.length - 1 || total / step !== (old[i + 1] as Mark).total / step),
    );
  }
}

/** One agent's meters, each made when it is first asked for. */
export class Meters extends Map<string, ReplayMeter> {
  constructor(
    private readonly clock: Clock,
    /** Those of mail accounts, which agents share. */ private readonly shared?: Meters,
  ) {
    super();
  }

  override get(name: string): ReplayMeter {
    if (this.shared && kindOf(name) === 'MailAccount') return this.shared.get(name);
    let meter = super.get(name);
    if (!meter) {
      meter = new ReplayMeter(this.clock);
      this.set(name, meter);
    }
    return meter;
  }
}

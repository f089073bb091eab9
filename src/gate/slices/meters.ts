import { getOrCreate, present } from '../../common/maps.ts';
import { type Draw, fits } from '../../engine/meter.ts';
import type { Charge } from '../../engine/types.ts';
import { readMeters } from '../../features/meters/store.ts';
import { charges as chargesTable } from '../../features/meters/tables.ts';
import type { Batch, Slice } from '../memory.ts';

export function charge({ memory, charged }: Batch, charges: readonly Charge[]) {
  for (const { meter, units, untimed = false } of charges) {
    present(memory.meters.get(meter)).total += BigInt(units);
    if (units > 0) charged.set(meter, untimed);
  }
}

export const metersSlice: Slice = {
  /** Reads a meter only if it is unknown, or if the whole batch might not fit. */
  async prepare(db, memory, demands, now) {
    const totals = new Map<string, Draw[]>();
    for (const { draws } of demands) {
      for (const draw of draws) {
        const limits = getOrCreate(totals, draw.meter, (): Draw[] => []);
        const sum = limits.find(({ max, windowSeconds }) => max === draw.max && windowSeconds === draw.windowSeconds);
        if (sum) sum.units += draw.units;
        else limits.push({ ...draw });
      }
    }
    const doubtful = [...totals.values()].flat().filter((draw) => {
      const meter = memory.meters.get(draw.meter);
      return !meter || !fits(meter, draw);
    });
    await readMeters(db, memory.organizationId, memory.meters, doubtful, now);
  },

  apply: (batch, _call, { charges }) => charge(batch, charges),

  save({ tx, memory, charged }) {
    const { organizationId, now } = tx;
    for (const [meter, untimed] of charged) {
      tx.append(chargesTable, {
        organizationId,
        meter,
        total: present(memory.meters.get(meter)).total,
        createdAt: now,
        untimed,
      });
    }
  },
};

import { PGlite } from '@electric-sql/pglite';
import { drizzle } from 'drizzle-orm/pglite';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { fits, fitsAt } from '../../src/engine/meter.ts';
import { metersSlice } from '../../src/gate/slices/meters.ts';

const batch = fc.record({
  wait: fc.constantFrom(0, 1, 499, 500, 1000),
  max: fc.integer({ min: 3, max: 8 }),
  windowSeconds: fc.integer({ min: 1, max: 3 }),
  calls: fc.array(fc.integer({ min: 1, max: 3 }), { minLength: 1, maxLength: 4 }),
  forget: fc.boolean(),
});

/** The first moment from now on at which the draw fits, by adding up every charge. */
function naiveFitsAt(charges, { units, max, windowSeconds }, now) {
  const window = windowSeconds * 1000;
  const used = (time) => charges.reduce((sum, { at, units }) => (at > time - window ? sum + units : sum), 0);
  return [now, ...charges.map(({ at }) => at + window)].find((time) => time >= now && used(time) + units <= max);
}

test('a stored meter agrees with a plain list of charges, as limits change and memory is lost', async () => {
  const client = new PGlite();
  onTestFinished(() => client.close());
  await client.exec(
    'create table charges (organization_id text, meter text collate "C", total numeric, created_at timestamptz, untimed boolean default false)',
  );
  const db = { execute: async (query) => (await drizzle({ client }).execute(query)).rows };
  let refused = 0;

  const property = fc.asyncProperty(fc.array(batch, { minLength: 5, maxLength: 15 }), async (batches) => {
    await client.exec('delete from charges');
    const memory = { organizationId: 'o', meters: new Map() };
    const charges = [];
    let now = 1e12;
    for (const { wait, calls, forget, ...limit } of batches) {
      now += wait;
      if (forget) memory.meters.clear();
      const draws = calls.map((units) => ({ meter: 'm', units, ...limit }));
      await metersSlice.prepare(db, memory, [{ draws }], now);
      const rows = [];
      const tx = { organizationId: 'o', now: new Date(now), append: (_, row) => rows.push(row) };
      const work = { tx, memory, charged: new Map() };
      for (const draw of draws) {
        const meter = memory.meters.get('m');
        const room = fits(meter, draw);
        const expected = naiveFitsAt(charges, draw, now);
        expect(room || fitsAt(meter, draw, now)).toBe(expected === now || expected);
        if (room) {
          metersSlice.apply(work, null, { charges: [draw] });
          charges.push({ at: now, units: draw.units });
        } else refused++;
      }
      metersSlice.save(work);
      for (const { total, createdAt } of rows) {
        await client.query("insert into charges values ('o', 'm', $1, $2)", [total, createdAt]);
      }
    }
  });
  await fc.assert(property, { seed: 3, numRuns: 50 });
  expect(refused).toBeGreaterThan(100);
});

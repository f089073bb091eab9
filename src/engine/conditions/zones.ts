// cel-js reads a zone's clock by printing a date and parsing it in the server's own zone.
// That is slow, and wrong in the hour that the server's zone skips.
import { LRUCache } from 'lru-cache';

const DAY_MS = 86_400_000;
const OFFSET = /^([+-])([01]\d|2[0-3]):([0-5]\d)(?::(\d\d))?$/;

function offsetMs(text: string) {
  const [, sign, hours = 0, minutes = 0, seconds = 0] = OFFSET.exec(text) ?? [];
  return (sign === '-' ? -1000 : 1000) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}

/** By zone: its offset from UTC at a moment. Throws for an unknown zone. */
export const zones = new LRUCache<string, (moment: Date) => number>({
  max: 1000,
  memoMethod(timeZone) {
    if (OFFSET.test(timeZone)) return () => offsetMs(timeZone);
    const format = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
    let last = { second: Number.NaN, offset: 0 };
    return (moment) => {
      const second = Math.floor(moment.getTime() / 1000);
      if (second !== last.second) last = { second, offset: offsetMs(format.format(moment).split('GMT')[1] ?? '') };
      return last.offset;
    };
  },
});

/** A date whose UTC fields are what a clock in the zone shows. */
export const clockIn = (zone: string, moment: Date) => new Date(moment.getTime() + zones.memo(zone)(moment));

export const dayOfYear = (clock: Date) => (clock.getTime() - new Date(clock).setUTCMonth(0, 1)) / DAY_MS;

export const CLOCK_FIELDS: Record<string, (clock: Date) => number> = {
  getFullYear: (clock) => clock.getUTCFullYear(),
  getMonth: (clock) => clock.getUTCMonth(),
  getDate: (clock) => clock.getUTCDate(),
  getDayOfMonth: (clock) => clock.getUTCDate() - 1,
  getDayOfWeek: (clock) => clock.getUTCDay(),
  getDayOfYear: dayOfYear,
  getHours: (clock) => clock.getUTCHours(),
  getMinutes: (clock) => clock.getUTCMinutes(),
  getSeconds: (clock) => clock.getUTCSeconds(),
  getMilliseconds: (clock) => clock.getUTCMilliseconds(),
};

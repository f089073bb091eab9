import { type SQL, sql } from 'drizzle-orm';
import { bigint, customType, timestamp } from 'drizzle-orm/pg-core';

/** Compared byte by byte, so it is quick to index and sorts alike on every server. */
export const key = customType<{ data: string }>({ dataType: () => 'text COLLATE "C"' });

/** JSON kept as text, because jsonb refuses NUL and lone surrogates and reorders keys. */
export const jsonText = <T>() =>
  customType<{ data: T; driverData: string }>({
    dataType: () => 'text',
    toDriver: (value) => JSON.stringify(value),
    fromDriver: (value) => JSON.parse(value),
  })();

/** Milliseconds, as in JavaScript, so that a time reads back as it was written. */
export const time = () => timestamp({ withTimezone: true, precision: 3 });

export const whole = () => bigint({ mode: 'number' });

/** Like `inArray`, but with one parameter however long the list. */
export const among = (column: unknown, values: readonly (string | number)[]): SQL =>
  sql`${column} = any(${sql.param(values)})`;

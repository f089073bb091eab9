import { z } from 'zod';
import { SetupError } from '../common/errors.ts';

const momentSchema = z.union([z.iso.date(), z.iso.datetime({ offset: true })]);

export function moment(option: string, text: string | undefined) {
  if (text === undefined) return undefined;
  if (momentSchema.safeParse(text).success) return new Date(text);
  throw new SetupError(`${option} must be a day such as 2030-01-31, or a moment such as 2030-01-31T09:00:00+01:00.`);
}

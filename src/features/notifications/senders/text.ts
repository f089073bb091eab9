import { visible } from '../../../common/visible.ts';
import type { Notice } from '../tables.ts';

const MAX_FACT = 500;

/** The facts that have a value. */
export const factsOf = ({ facts }: Notice) => Object.entries(facts).filter(([, value]) => (value ?? null) !== null);

export const headline = ({ severity, title }: Notice) => `[Checkrein ${severity}] ${title}`;

/** One line, in which nothing hides and nothing looks like a link to a chat or mail program. */
function inert(text: string) {
  const short = text.length > MAX_FACT ? `${text.slice(0, MAX_FACT).toWellFormed()}…` : text;
  return visible(short.replace(/\s*\n\s*/g, ' '))
    .replaceAll('://', '[:]//')
    .replace(/(?<=[\p{L}\p{M}\p{N}])\.(?=\p{L}[\p{L}\p{M}])/gu, '[.]');
}

const label = (name: string) =>
  name.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`).replace(/^./, (first) => first.toUpperCase());

/** The facts for a person to read, one on a line. */
export const details = (notice: Notice) =>
  factsOf(notice)
    .map(([name, value]) => `${label(name)}: ${inert(String(value))}`)
    .join('\n');

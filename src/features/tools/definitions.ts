import { sha256 } from '../../common/hash.ts';
import { visibleJson } from '../../common/visible.ts';
import { canonicalArguments } from '../../engine/arguments.ts';
import { MASTER } from '../../engine/grid.ts';
import { lineDiff } from '../versions/diff.ts';
import type { Definition } from './tables.ts';

/** The order of keys is no change. */
const canonical = (definition: Definition) => canonicalArguments(definition).json;

export const sameDefinition = (a: Definition, b: Definition) => canonical(a) === canonical(b);

/** Names one change, by both of its ends. */
export const changeDigest = (from: Definition, to: Definition) => sha256(canonical(from) + canonical(to));

const shown = (definition: Definition) => visibleJson(JSON.parse(canonical(definition)));

export const definitionDiff = (from: Definition, to: Definition) => lineDiff(shown(from), shown(to));

/** As much of the description as a text column takes. */
export const summaryOf = ({ description }: Definition) =>
  description?.slice(0, 20_000).replaceAll('\0', '').toWellFormed() ?? null;

const READS = /^(get|list|read|search|find|fetch|query|describe|show|view)$/;
const SENDS = /^(send|post|reply|forward|publish|notify|invite|tweet)$/;
const DESTROYS = /^(delete|remove|drop|destroy|purge|kill|exec|execute|run|deploy|merge|pay|refund|transfer)$/;
const WRITES = /^(create|add|write|edit|update|set|save|insert|append|move|upload)$/;

/** Annotations are the upstream's own claim, so a name that says worse overrules them, and no claim means the worst. */
export function suggestWorkflow({ name, annotations }: Definition) {
  const words = name.split(/[^a-zA-Z]+|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase());
  // In get_post or list_run_logs, what follows the verb is a noun.
  const verbs = READS.test(words[0] ?? '') && !words.some((word) => /^(and|or|then)$/.test(word)) ? [] : words;
  const says = (pattern: RegExp) => verbs.some((word) => pattern.test(word));
  if (says(SENDS)) return 'send_communication';
  if (says(DESTROYS)) return 'apply_scenario';
  if (annotations?.readOnlyHint && !annotations.destructiveHint && !says(WRITES)) return MASTER;
  return annotations?.destructiveHint === false ? 'record_data' : 'apply_scenario';
}

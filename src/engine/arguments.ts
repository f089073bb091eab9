import { ApiError, badInput } from '../common/errors.ts';

export type Arguments = Record<string, unknown>;

const MAX_BYTES = 1024 * 1024;
const MAX_LEVELS = 64;
/** Printable ASCII that JSON writes as it is. */
const VERBATIM = /^[ !#-[\]-~]*$/;

const tooLarge = (limit: string) => new ApiError('TOO_LARGE', `arguments: must be at most ${limit}.`, 'arguments');

function isPlainObject(value: unknown): value is Arguments {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

/** Writes JSON with sorted keys, and stops at the first limit it passes. */
class Writer {
  json = '';
  #bytes = 0;

  write(value: unknown, level: number): void {
    if (typeof value === 'string') this.#string(value);
    else if (value === null || typeof value === 'boolean' || Number.isFinite(value)) this.#append(String(value));
    else if (typeof value === 'number') throw badInput('arguments', 'numbers must be finite.');
    else if (level > MAX_LEVELS) throw tooLarge(`${MAX_LEVELS} levels deep`);
    else if (Array.isArray(value)) this.#list(value, level);
    else if (isPlainObject(value)) this.#object(value, level);
    else throw badInput('arguments', 'must hold only JSON values.');
  }

  #list(list: unknown[], level: number) {
    this.#append('[');
    for (let i = 0; i < list.length; i++) {
      if (i > 0) this.#append(',');
      this.write(list[i], level + 1);
    }
    this.#append(']');
  }

  #object(object: Arguments, level: number) {
    this.#append('{');
    let first = true;
    for (const key of Object.keys(object).sort()) {
      // An unset variable inside a GraphQL object literal arrives as undefined.
      if (object[key] === undefined) continue;
      if (!first) this.#append(',');
      first = false;
      this.#string(key);
      this.#append(':');
      this.write(object[key], level + 1);
    }
    this.#append('}');
  }

  #string(text: string) {
    if (text.length > MAX_BYTES) throw tooLarge('1 MiB');
    if (VERBATIM.test(text)) return this.#append(`"${text}"`);
    const quoted = JSON.stringify(text);
    this.#append(quoted, Buffer.byteLength(quoted));
  }

  #append(text: string, bytes = text.length) {
    this.#bytes += bytes;
    if (this.#bytes > MAX_BYTES) throw tooLarge('1 MiB');
    this.json += text;
  }
}

/** Checks a call's arguments. Equal arguments give the same `json`, whatever the order of their keys. */
export function canonicalArguments(value: unknown): { value: Arguments; json: string } {
  const object = value ?? {};
  if (!isPlainObject(object)) throw badInput('arguments', 'must be a JSON object.');
  const writer = new Writer();
  writer.write(object, 1);
  return { value: object, json: writer.json };
}

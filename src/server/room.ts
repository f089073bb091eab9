import { ApiError } from '../common/errors.ts';

/** Holds the densest arguments of 1 MiB. */
const HEAVIEST = 48 * 2 ** 20;
const FULL = 128 * 2 ** 20;

/** Once the node is full, a request lighter than this is still let in, up to the reserve. */
const MODEST = 256 * 2 ** 10;
const WITH_RESERVE = 160 * 2 ** 20;

/** A request of fewer bytes is always let in, and a stop is one. */
const SMALL_BYTES = 1024;

/** What parsing adds for each of these characters. */
const EXTRA = new Uint8Array(256);
EXTRA['{'.charCodeAt(0)] = 64;
EXTRA['['.charCodeAt(0)] = 64;
EXTRA[','.charCodeAt(0)] = 32;

/** An estimate of the heap that this JSON takes while it is served, which can be 30 times its length. */
function weigh(json: Buffer) {
  let weight = 3 * json.length;
  for (let i = 0; i < json.length; i++) weight += EXTRA[json[i] ?? 0] ?? 0;
  return weight;
}

/** Bounds the heap that requests take together, before any of them is parsed. */
export class Room {
  #taken = 0;

  /** Gives the way to leave, if the request takes any room. */
  enter(json: Buffer) {
    if (json.length < SMALL_BYTES) return undefined;
    const weight = weigh(json);
    if (weight > HEAVIEST) throw new ApiError('TOO_LARGE', 'The request holds too many JSON values.');
    if (this.#taken + weight > (weight < MODEST ? WITH_RESERVE : FULL)) {
      throw new ApiError('UNAVAILABLE', 'Too many large requests are being served. Try again shortly.');
    }
    this.#taken += weight;
    return () => {
      this.#taken -= weight;
    };
  }
}

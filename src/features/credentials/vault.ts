import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import { and, eq } from 'drizzle-orm';
import { ApiError } from '../../common/errors.ts';
import type { Db } from '../../db/database.ts';
import { credentials } from './tables.ts';

const CIPHER = 'aes-256-gcm';
const FORMAT = 'v1.';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

const binding = (organizationId: string, name: string) => Buffer.from(JSON.stringify([organizationId, name]));

/** No id has this form, so a named credential cannot stand in for another feature's secret. */
export const sealedAs = (name: string) => `credential ${name}`;

export const named = (organizationId: string, name: string) =>
  and(eq(credentials.organizationId, organizationId), eq(credentials.name, name));

/** Encrypts secrets for storage. A sealed value opens only for the organization and the name that it was sealed for. */
export class Vault {
  readonly #key: Buffer | undefined;

  constructor(secret: string | undefined) {
    this.#key = secret ? Buffer.from(hkdfSync('sha256', secret, '', 'checkrein vault', 32)) : undefined;
  }

  /** A feature that keeps a secret in its own table gives the row's id as the name. */
  seal(organizationId: string, name: string, value: string) {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#requireKey(), nonce).setAAD(binding(organizationId, name));
    const parts = [nonce, cipher.update(value), cipher.final(), cipher.getAuthTag()];
    return FORMAT + Buffer.concat(parts).toString('base64url');
  }

  open(organizationId: string, name: string, sealed: string) {
    const key = this.#requireKey();
    const bytes = Buffer.from(sealed.slice(FORMAT.length), 'base64url');
    try {
      const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES })
        .setAAD(binding(organizationId, name))
        .setAuthTag(bytes.subarray(-TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
    } catch {
      throw new ApiError(
        'UNAVAILABLE',
        `Cannot decrypt ${name}: CHECKREIN_SECRET is not the one that it was stored with, or its row was altered.`,
      );
    }
  }

  /** The value of a named credential, for the server's own use. */
  async credential(db: Db, organizationId: string, name: string) {
    const [row] = await db.select().from(credentials).where(named(organizationId, name));
    return row && this.open(organizationId, sealedAs(name), row.sealed);
  }

  #requireKey() {
    if (this.#key) return this.#key;
    throw new ApiError(
      'CONFLICT',
      "Stored secrets need CHECKREIN_SECRET, which the server's operator must set to the same value on every node.",
    );
  }
}

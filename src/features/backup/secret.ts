import { SetupError } from '../../common/errors.ts';
import { Vault } from '../credentials/vault.ts';
import type { Header } from './file.ts';

const NAME = 'backup';

/** A backup never holds the secret, only an empty value sealed with it. */
export const proofOf = (secret: string | undefined) => secret && new Vault(secret).seal('', NAME, '');

export function requireSecret({ secret: needed }: Header, secret: string | undefined) {
  if (!needed) return;
  const refusal = (fault: string) =>
    new SetupError(
      `This backup holds encrypted credentials, and CHECKREIN_SECRET ${fault}. Set it to the old server's value, ` +
        'which for the embedded database is in the file "secret" in its data folder. If that is lost, pass --without-secret.',
    );
  if (!secret) throw refusal('is not set');
  try {
    if (needed.proof) new Vault(secret).open('', NAME, needed.proof);
  } catch {
    throw refusal('is not the one that they were stored with');
  }
}

import type { ImapFlow, ListResponse } from 'imapflow';
import { ApiError, notFound } from '../../common/errors.ts';
import { text } from '../../common/validate.ts';
import { soundsLikeTrash } from './trash-names.ts';

export const folderName = text(500)
  .min(1, 'must not be empty')
  .regex(/^\P{Cc}*$/u, 'must not contain control characters');

/** imapflow reports some failures by its result alone. If the connection is gone, the command may have had its effect. */
export const refusalTo = (imap: ImapFlow, what: string) =>
  imap.usable ? new ApiError('CONFLICT', `The IMAP server refused to ${what}.`) : new Error('The connection was lost.');

const hasFlag = ({ flags, specialUse }: ListResponse, pattern: RegExp) =>
  [...flags, specialUse ?? ''].some((flag) => pattern.test(flag));

const holdsMail = (folder: ListResponse) => !hasFlag(folder, /^\\(noselect|nonexistent)$/i);

/** The server's folders, with names decoded and in full. */
export async function readFolders(imap: ImapFlow) {
  const all = await imap.list();
  const { prefix = '', delimiter } = imap.namespace ?? {};
  // `specialUse` is given to only one folder of a kind, so the flags count too.
  const bins = all.filter((folder) => hasFlag(folder, /^\\(trash|junk|spam)$/i));
  const folded = (path: string) => path.normalize('NFKC').toLowerCase();

  /** As imapflow will send it. */
  const resolve = (name: string) => (/^inbox$/i.test(name) ? 'INBOX' : name.startsWith(prefix) ? name : prefix + name);

  const isTrash = (path: string) =>
    soundsLikeTrash(path) ||
    bins.some((bin) => folded(path + bin.delimiter).startsWith(folded(bin.path + bin.delimiter)));

  function refuseTrash(name: string, mayTrash: boolean) {
    const path = resolve(name);
    if (mayTrash || !isTrash(path)) return path;
    throw new ApiError('FORBIDDEN', `${JSON.stringify(path)} counts as trash or junk, and mail is never filed there.`);
  }

  return {
    usable: all.filter(holdsMail),
    isTrash,

    /** Only a listed folder will do, so that no other spelling of a name can lead somewhere else. */
    destination(name: string, mayTrash: boolean) {
      const path = refuseTrash(name, mayTrash);
      if (!all.some((folder) => folder.path === path && holdsMail(folder))) throw notFound('folder', path);
      return path;
    },

    async create(name: string, mayTrash: boolean) {
      const path = refuseTrash(name, mayTrash);
      if ((delimiter ? path.split(delimiter) : [path]).some((level) => /^\.*$/.test(level.trim()))) {
        throw new ApiError('BAD_USER_INPUT', "Each level of a folder's path needs a name.");
      }
      if (/[*%]/.test(path)) throw new ApiError('BAD_USER_INPUT', "A new folder's path must not contain * or %.");
      const { created } = await imap.mailboxCreate(path);
      return { folder: path, created };
    },
  };
}

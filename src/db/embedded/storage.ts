import { existsSync, fsyncSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { type Extension, PGlite } from '@electric-sql/pglite';
import { NodeFS } from '@electric-sql/pglite/nodefs';
import { syncDirectory, syncTree } from '../../common/sync.ts';

const settings = [
  'fsync=on',
  // PGlite's fdatasync does nothing, and has no hook.
  'wal_sync_method=fsync',
  // A backup copies files that are being written, and mends them from the log.
  'full_page_writes=on',
  'wal_level=replica',
  'max_wal_size=128MB',
  'min_wal_size=32MB',
  // A small sample keeps ANALYZE short, and everybody waits for it.
  'default_statistics_target=10',
  'timezone=UTC',
  'log_min_messages=fatal',
];

/** Opens the database in `folder` so that a commit is on disk when it returns. `onLog` hears why PostgreSQL gives up. */
export async function openStorage(folder: string, onLog: (line: string) => void): Promise<PGlite> {
  if (!existsSync(folder)) await initialize(folder);
  return PGlite.create({
    fs: new DurableFS(folder),
    extensions: { withoutTimeouts },
    startParams: [
      ...PGlite.defaultStartParams.filter((parameter) => parameter !== '-F'),
      ...settings.flatMap((setting) => ['-c', setting]),
    ],
    onStderr(line) {
      onLog(line);
      return false;
    },
  });
}

/** The folder gets its name only once it is whole, so an interrupted first start just begins again. */
async function initialize(folder: string) {
  const draft = `${folder}.new`;
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(draft, { mode: 0o700 });
  await (await PGlite.create({ fs: new NodeFS(draft) })).close();
  syncTree(draft);
  renameSync(draft, folder);
  syncDirectory(dirname(folder));
}

/** A timeout such as `idle_in_transaction_session_timeout` ends the session, and here that is the whole database. */
const withoutTimeouts: Extension = {
  name: 'without-timeouts',
  setup: async (_database, options) => ({
    emscriptenOpts: {
      ...options,
      instantiateWasm(imports: { env: object }, done: unknown) {
        Object.assign(imports.env, { _setitimer_js: () => 0 });
        return options.instantiateWasm(imports, done);
      },
    },
  }),
};

/** The part of Emscripten's file system that PGlite's types leave out. */
interface HostFiles {
  realPath(node: unknown): string;
  stream_ops: { fsync(stream: { nfd?: number; node: unknown }): number };
}

/** PGlite's own file system ignores fsync. */
class DurableFS extends NodeFS {
  override async init(...args: Parameters<NodeFS['init']>) {
    const { emscriptenOpts } = await super.init(...args);
    emscriptenOpts.preRun?.push((module) => {
      const files = module.NODEFS as unknown as HostFiles;
      files.stream_ops.fsync = ({ nfd, node }) => {
        if (nfd === undefined) syncDirectory(files.realPath(node));
        else fsyncSync(nfd);
        return 0;
      };
    });
    return { emscriptenOpts };
  }
}

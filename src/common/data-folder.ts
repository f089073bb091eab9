import { homedir } from 'node:os';
import { resolve } from 'node:path';

/** The server's data folder, from the value of CHECKREIN_DATA_DIR. */
export const dataFolder = (setting: string | undefined) =>
  resolve((setting?.trim() || '~/.checkrein').replace(/^~(?=\/|$)/, homedir));

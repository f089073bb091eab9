import { readdirSync, readFileSync } from 'node:fs';
import type { SourceFile } from '../../engine/flow/index.ts';
import { plainText } from '../versions/diff.ts';
import type { NamedSource } from './tables.ts';

const FOLDER = new URL('../../../batteries/', import.meta.url);

/** The battery that every policy includes. */
export const OWN_BATTERY = 'checkrein';

export const SHIPPED: ReadonlyMap<string, NamedSource> = new Map(
  readdirSync(FOLDER).map((name) => [
    name,
    { name, source: plainText(readFileSync(new URL(`${name}/battery.toml`, FOLDER), 'utf8')) },
  ]),
);

/** What `include`, and every message, calls a battery. */
export const batteryPath = (name: string) => `batteries/${name}`;

export const batteryName = (path: string) => /^batteries\/([a-z0-9][a-z0-9-]*)$/.exec(path)?.[1];

export const batteryFile = ({ name, source }: NamedSource): SourceFile => ({ path: batteryPath(name), text: source });

import { parse, TomlError } from 'smol-toml';
import { SetupError } from '../common/errors.ts';
import { readTextFile } from '../common/text-file.ts';
import { plainText } from '../features/versions/diff.ts';

export function readToml(file: string) {
  const source = plainText(readTextFile(file));
  try {
    return { source, table: parse(source) };
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    throw new SetupError(`${file}:${error.line}:${error.column}: ${error.message.split('\n')[0]}`);
  }
}

import { loadPolicy, matchesGlob, parseTest, runTest } from '../../src/engine/flow/index.ts';

export const HEAD = '[policy]\nversion = 2\n';

const entry =
  (kind) =>
  (name, ...lines) =>
    `[[policy.${kind}]]\nname = '${name}'\n${lines.map((line) => `${line}\n`).join('')}`;
export const [tool, authority, sanitizer, annotator] = ['tool', 'authority', 'sanitizer', 'annotator'].map(entry);
export const bind = (path, ...lines) => `[externals.${path}]\n${lines.join('\n')}\n`;

export const loadText = (text, files = {}, options = {}) =>
  loadPolicy(
    { path: 'root.toml', text },
    (pattern) =>
      Object.keys(files)
        .filter((path) => matchesGlob(pattern, path))
        .map((path) => ({ path, text: files[path] })),
    options,
  );

export const load = (...parts) => loadText(HEAD + parts.join(''));

/** The text of a trajectory test, from steps of [tool, expectation, arguments]. */
export const appa = (...steps) =>
  steps
    .flatMap(([id, expected, args = {}]) => [
      `${id} {`,
      ...Object.entries(args).map(([key, value]) => `  ${key}: ${JSON.stringify(value)}`),
      '}',
      expected ? `expect ${expected}\n` : '\n',
    ])
    .join('\n');

export const replay = (policy, text, ask = () => Promise.reject(new Error('Nobody answers.'))) =>
  runTest(policy, parseTest({ path: 't.appa', text }), ask);

import type { FlowFiles } from '../flow/files.ts';

export const POLICY_PATH = 'policy.toml';

const TEST = /^tests\/(.+)\.appa$/s;
const BATTERY = /^batteries\/([^/]+)\/battery\.toml$/;

/** A test's name may hold what a file's name cannot. */
const escaped = (name: string) => name.replace(/[%/\\:*?"<>|]/g, (sign) => `%${sign.charCodeAt(0).toString(16)}`);
const unescaped = (name: string) =>
  name.replace(/%(25|2f|5c|3a|2a|3f|22|3c|3e|7c)/g, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));

export function testAt(path: string) {
  const name = TEST.exec(path)?.[1];
  return name && unescaped(name);
}

export const batteryAt = (path: string) => BATTERY.exec(path)?.[1];

/** The texts by their paths. A test that is among `paths` already keeps its place. */
export function layOut({ source, tests, batteries }: FlowFiles, paths: readonly string[] = []) {
  const places = new Map(paths.map((path) => [testAt(path), path]));
  return new Map([
    [POLICY_PATH, source],
    ...tests.map(({ name, source }) => [places.get(name) ?? `tests/${escaped(name)}.appa`, source] as const),
    ...batteries.map(({ name, source }) => [`batteries/${name}/battery.toml`, source] as const),
  ]);
}

/** Markdown that shows the text as it is. */
export const verbatim = (text: string) => text.replace(/^/gm, '    ');

export const WORKFLOW_PATH = '.github/workflows/checkrein.yml';

/** The command is run by its path, since npx would look for a missing one in the registry. */
export const workflow = (installSource: string, internalDomains: readonly string[]) => `name: Flow policy
on: [pull_request]
permissions:
  contents: read
env:
  CHECKREIN_SOURCE: ${JSON.stringify(installSource)}
  INTERNAL_DOMAINS: ${JSON.stringify(internalDomains.join(' '))}
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Install Checkrein
        run: |
          npm install --prefix "$RUNNER_TEMP/checkrein" "$CHECKREIN_SOURCE"
          echo "$RUNNER_TEMP/checkrein/node_modules/.bin" >> "$GITHUB_PATH"
      - name: Test the policy
        run: |
          if [ -d tests ]; then
            checkrein policy test ${POLICY_PATH} tests \${INTERNAL_DOMAINS:+--internal-domain $INTERNAL_DOMAINS}
          else
            checkrein policy check ${POLICY_PATH}
          fi
`;

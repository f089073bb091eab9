import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { ApiError } from '../../common/errors.ts';
import { httpUrl } from '../../common/validate.ts';
import type { FlowFiles } from '../flow/files.ts';
import type { GitHub } from './client.ts';
import { batteryAt, layOut, POLICY_PATH, testAt } from './layout.ts';

const REPO = '/repos/{owner}/{repo}';
const MAX_FILES = 151;
const MAX_BYTES = 16 * 2 ** 20;
/** Above any valid file, and small enough that its blob fits a reply. */
const MAX_FILE_BYTES = 4 * 2 ** 20;
const PAGE = 100;
const MAX_PAGES = 10;

const sha = z.string().regex(/^[0-9a-f]{40,64}$/);
const object = z.object({ sha });
const ref = z.object({ object });
const entry = z.object({ path: z.string(), type: z.string(), sha, size: z.number().default(0) });
const side = z.object({ sha, repo: z.object({ id: z.number() }).nullable() });

const blobId = (text: string) =>
  createHash('sha1')
    .update(`blob ${Buffer.byteLength(text)}\0${text}`)
    .digest('hex');

export const defaultBranch = async (github: GitHub) =>
  (await github.call(`GET ${REPO}`, z.object({ default_branch: z.string() }))).default_branch;

export const headOf = async (github: GitHub, branch: string) =>
  (await github.call(`GET ${REPO}/git/ref/{ref}`, ref, { ref: `heads/${branch}` })).object.sha;

async function treeOf(github: GitHub, commit: string) {
  const { tree } = await github.call(`GET ${REPO}/git/commits/{commit_sha}`, z.object({ tree: object }), {
    commit_sha: commit,
  });
  const listing = await github.call(
    `GET ${REPO}/git/trees/{tree_sha}`,
    z.object({ truncated: z.boolean(), tree: z.array(entry) }),
    { tree_sha: tree.sha, recursive: '1' },
  );
  return { sha: tree.sha, truncated: listing.truncated, files: listing.tree.filter(({ type }) => type === 'blob') };
}

const isOfPolicy = ({ path }: { path: string }) => path === POLICY_PATH || testAt(path) || batteryAt(path);

export async function haveSamePolicy(github: GitHub, one: string, other: string) {
  const policyAt = async (commit: string) => (await treeOf(github, commit)).files.filter(isOfPolicy);
  return isDeepStrictEqual(await policyAt(one), await policyAt(other));
}

const TOO_MANY = 'The repository has more files than GitHub lists at once.';

/** The policy at a commit, or why it has none. Texts that `known` has are not fetched. */
export async function readFiles(github: GitHub, commit: string, known: FlowFiles): Promise<FlowFiles | string> {
  const tree = await treeOf(github, commit);
  if (tree.truncated) return TOO_MANY;
  const wanted = tree.files.filter(isOfPolicy);
  const huge = wanted.find(({ size }) => size > MAX_FILE_BYTES);
  if (huge) return `${huge.path} is too large, at ${huge.size} bytes.`;
  if (wanted.length > MAX_FILES || wanted.reduce((sum, { size }) => sum + size, 0) > MAX_BYTES) {
    return `The policy, its tests and its batteries can be ${MAX_FILES} files, and ${MAX_BYTES / 2 ** 20} MiB in all.`;
  }
  const texts = new Map([...layOut(known).values()].map((text) => [blobId(text), text]));
  const files: { path: string; source: string }[] = [];
  // One at a time, as GitHub asks.
  for (const { path, sha: file_sha } of wanted) {
    const fetchBlob = () =>
      github.call(`GET ${REPO}/git/blobs/{file_sha}`, z.object({ content: z.string() }), { file_sha });
    files.push({ path, source: texts.get(file_sha) ?? Buffer.from((await fetchBlob()).content, 'base64').toString() });
  }
  const named = (nameAt: typeof testAt) =>
    files.flatMap(({ path, source }) => {
      const name = nameAt(path);
      return name ? { name, source } : [];
    });
  const root = files.find(({ path }) => path === POLICY_PATH);
  if (!root) return `The repository has no ${POLICY_PATH}.`;
  return { source: root.source, tests: named(testAt), batteries: named(batteryAt) };
}

/** Makes a commit, on no branch yet, that holds this policy and no other tests. Null if the parent does already. */
export async function commitFiles(
  github: GitHub,
  parent: string,
  message: string,
  policy: FlowFiles,
  more: [path: string, text: string][] = [],
) {
  const base = await treeOf(github, parent);
  if (base.truncated) throw new ApiError('TOO_LARGE', TOO_MANY);
  const ids = new Map(base.files.map(({ path, sha }) => [path, sha]));
  const texts = new Map([...layOut(policy, [...ids.keys()]), ...more]);
  const changes = [
    ...[...texts].flatMap(([path, content]) => (ids.get(path) === blobId(content) ? [] : { path, content })),
    ...[...ids.keys()].flatMap((path) => (testAt(path) && !texts.has(path) ? { path, sha: null } : [])),
  ];
  if (changes.length === 0) return null;
  const tree = await github.call(`POST ${REPO}/git/trees`, object, {
    base_tree: base.sha,
    tree: changes.map((change) => ({ ...change, mode: '100644', type: 'blob' })),
  });
  return (await github.call(`POST ${REPO}/git/commits`, object, { message, tree: tree.sha, parents: [parent] })).sha;
}

export const fastForward = (github: GitHub, branch: string, commit: string) =>
  github.call(`PATCH ${REPO}/git/refs/{ref}`, ref, { ref: `heads/${branch}`, sha: commit });

export async function openPull(
  github: GitHub,
  commit: string,
  pull: Record<'head' | 'base' | 'title' | 'body', string>,
) {
  await github.call(`POST ${REPO}/git/refs`, ref, { ref: `refs/heads/${pull.head}`, sha: commit });
  return (await github.call(`POST ${REPO}/pulls`, z.object({ html_url: httpUrl }), pull)).html_url.href;
}

export const closePull = (github: GitHub, url: string) =>
  github.call(`PATCH ${REPO}/pulls/{pull_number}`, z.object({}), {
    pull_number: Number(url.split('/').at(-1)),
    state: 'closed',
  });

/** The heads of the open pull requests against a branch, newest first. */
export async function openHeads(github: GitHub, base: string) {
  const heads: { commit: string; isFork: boolean }[] = [];
  for (let page = 1; page <= MAX_PAGES; page++) {
    const query = { state: 'open', base, per_page: PAGE, page };
    const pulls = await github.call(`GET ${REPO}/pulls`, z.array(z.object({ head: side, base: side })), query);
    heads.push(...pulls.map(({ head, base }) => ({ commit: head.sha, isFork: head.repo?.id !== base.repo?.id })));
    if (pulls.length < PAGE) break;
  }
  return heads;
}

export interface Check {
  conclusion: 'success' | 'failure' | 'neutral';
  output: { title: string; summary: string };
}

export const postCheck = (github: GitHub, commit: string, check: Check) =>
  github.call(`POST ${REPO}/check-runs`, z.object({ id: z.number() }), {
    name: 'Checkrein',
    head_sha: commit,
    status: 'completed',
    ...check,
  });

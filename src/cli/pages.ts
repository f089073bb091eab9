import { type Connection, request } from '../client/request.ts';

export interface Page<Node> {
  nodes: Node[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

export const PAGE_SIZE = 100;

/** The selection that gives a Page. */
export const page = (fields: string) => `{ nodes { ${fields} } pageInfo { hasNextPage endCursor } }`;

/** The nodes of this page and of all behind it, up to `most`. */
export async function readOn<Node>(first: Page<Node>, next: (after: string) => Promise<Page<Node>>, most = Infinity) {
  const nodes = [...first.nodes];
  let { pageInfo } = first;
  while (pageInfo.hasNextPage && pageInfo.endCursor && nodes.length < most) {
    const following = await next(pageInfo.endCursor);
    nodes.push(...following.nodes);
    pageInfo = following.pageInfo;
  }
  return nodes.slice(0, most);
}

/** A whole list, from a query that takes `$after` and calls its field `list`. */
export async function readAll<Node>(connection: Connection, query: string, variables = {}, most = Infinity) {
  const read = async (after?: string) =>
    (await request<{ list: Page<Node> }>(connection, query, { ...variables, after })).list;
  return readOn(await read(), read, most);
}

export const inChunks = <T>(items: readonly T[], size: number) =>
  Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size));

/** Reads one field for each of these items in a single request. `field` is given the variable that holds the id. */
export async function readEach<T>(
  connection: Connection,
  items: readonly { id: string }[],
  field: (id: string) => string,
) {
  const found = await request<Record<string, T>>(
    connection,
    `query(${items.map((_, i) => `$a${i}: ID!`)}) { ${items.map((_, i) => `a${i}: ${field(`$a${i}`)}`).join(' ')} }`,
    Object.fromEntries(items.map(({ id }, i) => [`a${i}`, id])),
  );
  return Object.values(found);
}

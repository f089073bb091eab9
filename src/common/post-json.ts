export interface ReplyLimits {
  timeoutMs: number;
  maxBodyBytes: number;
}

/** As much of `fetch` as is needed, so that one which guards its connections can stand in. */
export type Fetch = (
  url: string,
  init: { method: 'POST'; headers: Record<string, string>; body: string; redirect: 'manual'; signal: AbortSignal },
) => Promise<{ status: number; body: AsyncIterable<Uint8Array> | null }>;

/** Stops reading at the limit. */
export async function readJson(stream: AsyncIterable<Uint8Array> | null, maxBytes: number): Promise<unknown> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream ?? []) {
    size += chunk.length;
    if (size > maxBytes) throw new Error(`The reply is larger than ${maxBytes} bytes.`);
    chunks.push(chunk);
  }
  try {
    return JSON.parse(new TextDecoder().decode(Buffer.concat(chunks)));
  } catch {
    throw new Error('The reply is not JSON.');
  }
}

/** Gives `work` a signal that aborts at the time-out, and also once the work is over. */
export async function withTimeout<T>(timeoutMs: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`No reply came within ${timeoutMs} ms.`)), timeoutMs);
  });
  try {
    return await Promise.race([work(controller.signal), late]);
  } finally {
    clearTimeout(timer);
    controller.abort();
  }
}

/** Follows no redirect. Its errors hold neither the token nor any of the reply. */
export const postJson = (fetch: Fetch, url: string, value: unknown, limits: ReplyLimits, token?: string) =>
  withTimeout(limits.timeoutMs, async (signal) => {
    const headers = { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) };
    const init = { method: 'POST', headers, body: JSON.stringify(value), redirect: 'manual', signal } as const;
    const { status, body } = await fetch(url, init).catch((cause: unknown) => {
      throw new Error('The request could not be sent.', { cause });
    });
    if (status < 200 || status > 299) throw new Error(`The reply has status ${status}.`);
    return readJson(body, limits.maxBodyBytes);
  });

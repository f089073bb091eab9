import { getOrCreate } from '../../common/maps.ts';
import { Invalid, quote } from './source.ts';

const SEGMENT = /^[\w.-]+$/;
const FAMILIES = ['mcp', 'host', 'agent'];

/** The canonical id for any host's spelling. A plain name stays as it is. */
export function toolId(name: string) {
  if (name.includes('/')) return name;
  const [start, cut] = name.startsWith('mcp__') ? [5, name.indexOf('__', 5)] : [0, name.lastIndexOf('__')];
  if (cut < 0 && start > 0) return `mcp/mcp/${name.slice(start)}`;
  return cut > start && cut + 2 < name.length ? `mcp/${name.slice(start, cut)}/${name.slice(cut + 2)}` : name;
}

export function isCanonical(id: string) {
  const [family = '', ...rest] = id.split('/');
  return (
    FAMILIES.includes(family) && rest.length === 2 && rest.every((s) => SEGMENT.test(s)) && !rest[0]?.includes('__')
  );
}

export interface ToolName {
  /** In any host's spelling. */
  tool: string;
  /** For a tool behind the gateway, which is listed as SERVER__TOOL: what its own server calls it. */
  upstreamName?: string | null | undefined;
}

/** A listed name may have been shortened, or have further underscores, so the original counts if a rule can spell it. */
export function idOf({ tool, upstreamName }: ToolName) {
  if (!upstreamName) return toolId(tool);
  const cut = tool.indexOf('__');
  return `mcp/${tool.slice(0, cut)}/${SEGMENT.test(upstreamName) ? upstreamName : tool.slice(cut + 2)}`;
}

/** The id of a tool as a policy names it. */
export function declaredId(name: string) {
  if (name.startsWith('appa/')) throw new Invalid('The family "appa" is reserved.');
  if (isCanonical(name) || SEGMENT.test(name)) return toolId(name);
  throw new Invalid(
    `${quote(name)} is not a tool name. Write a plain name or family/namespace/tool, with the family mcp, host or agent, and no globs.`,
  );
}

/** A harness may have a `recall` or `remember` of its own, so no plain name stands for one of Checkrein's tools. */
const plainName = (id: string) => (id.startsWith('mcp/checkrein/') ? id : id.slice(id.lastIndexOf('/') + 1));

/** Finds what a policy says about a tool, at a cost that does not depend on what it says about others. */
export class ToolIndex<T extends { id: string }> {
  readonly #byId = new Map<string, T[]>();
  readonly #byPlainName = new Map<string, T[]>();
  readonly #order = new Map<T, number>();

  constructor(entries: readonly T[]) {
    for (const entry of entries) {
      this.#order.set(entry, this.#order.size);
      getOrCreate(this.#byId, entry.id, (): T[] => []).push(entry);
      getOrCreate(this.#byPlainName, plainName(entry.id), (): T[] => []).push(entry);
    }
  }

  /** In the policy's order. A plain name, on either side, stands for that name in any namespace. */
  find(id: string): readonly T[] {
    const plain = plainName(id);
    if (plain === id) return this.#byPlainName.get(id) ?? [];
    const exact = this.#byId.get(id) ?? [];
    const anywhere = this.#byId.get(plain);
    if (!anywhere) return exact;
    return this.#inOrder([...exact, ...anywhere]);
  }

  /** An upstream's tool is also found by the name that it is listed under, unless that reads as another server's. */
  about(name: ToolName): readonly T[] {
    const id = idOf(name);
    const listed = name.upstreamName && !name.tool.startsWith('mcp__') ? toolId(name.tool) : id;
    const more = listed === id ? undefined : this.#byId.get(listed);
    return more ? this.#inOrder([...this.find(id), ...more]) : this.find(id);
  }

  #inOrder(entries: T[]) {
    return entries.sort((a, b) => (this.#order.get(a) ?? 0) - (this.#order.get(b) ?? 0));
  }
}

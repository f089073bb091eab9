import DataLoader from 'dataloader';
import { and, eq, gt, isNotNull, lte } from 'drizzle-orm';
import { LRUCache } from 'lru-cache';
import { getOrCreate, indexBy, present } from '../../common/maps.ts';
import { among } from '../../db/columns.ts';
import type { Db } from '../../db/database.ts';
import { EVENT_TYPES } from '../../db/event-types.ts';
import type { Ledger } from '../../db/ledger.ts';
import { events, ledgers } from '../../db/tables.ts';
import { type Definition, tools } from '../tools/tables.ts';
import { type McpServer, mcpServers } from './tables.ts';

export interface Entry {
  name: string;
  server: McpServer;
  definition: Definition;
  held: boolean;
}

const OUTDATING = Object.keys(EVENT_TYPES).filter((type) => /^(TOOL|MCP_SERVER)_/.test(type));

/** One organization's upstream tools, as this node last read them. */
class Catalog {
  entries: ReadonlyMap<string, Entry> = new Map();
  /** The last event that the entries are known to reflect. */
  through = -1;
  /** The last event that this node has seen under the lock. */
  seen = 0;
  /** Those who ask together share one look. */
  readonly #looks = new DataLoader((keys: readonly 0[]) => this.#catchUp().then(() => keys), { cache: false });

  constructor(
    private readonly db: Db,
    private readonly organizationId: string,
  ) {}

  async read(fresh: boolean) {
    if (fresh || this.through < this.seen) await this.#looks.load(0);
    return this.entries;
  }

  async #catchUp() {
    const { db, organizationId, through } = this;
    const [ledger] = await db.select().from(ledgers).where(eq(ledgers.organizationId, organizationId));
    const head = present(ledger).eventSequence;
    if (head <= through) return;
    const since = and(
      eq(events.organizationId, organizationId),
      gt(events.sequence, through),
      lte(events.sequence, head),
    );
    const outdated = through < 0 || (await db.$count(events, and(since, among(events.type, OUTDATING)))) > 0;
    const entries = outdated ? await this.#load() : this.entries;
    if (head > this.through) Object.assign(this, { entries, through: head });
  }

  async #load() {
    const { name, definition, pendingDigest, organizationId, serverId } = tools;
    const rows = await this.db
      .select({ name, definition, pendingDigest, server: mcpServers })
      .from(tools)
      .innerJoin(mcpServers, and(eq(mcpServers.organizationId, organizationId), eq(mcpServers.id, serverId)))
      .where(and(eq(organizationId, this.organizationId), isNotNull(serverId)))
      .orderBy(name);
    return indexBy(
      rows.map(({ pendingDigest, ...row }) => ({ ...row, definition: present(row.definition), held: !!pendingDigest })),
      (entry) => entry.name,
    );
  }
}

/** Every decision tells its node how long the log is. So a read after a decision is never older than it, at no cost. */
export class Catalogs {
  readonly #catalogs = new LRUCache<string, Catalog>({ max: 1000 });

  constructor(
    private readonly db: Db,
    ledger: Ledger,
  ) {
    ledger.on('commit', ({ organizationId, head, events }) => {
      const catalog = this.#catalogs.peek(organizationId);
      if (!catalog) return;
      catalog.seen = head.eventSequence;
      const follows = catalog.through === catalog.seen - events.length;
      if (follows && !events.some(({ type }) => OUTDATING.includes(type))) catalog.through = catalog.seen;
    });
  }

  /** With `fresh`, it asks the database whether another node has changed anything. */
  read(organizationId: string, fresh = false) {
    return getOrCreate(this.#catalogs, organizationId, () => new Catalog(this.db, organizationId)).read(fresh);
  }
}

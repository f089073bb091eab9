CREATE TABLE "mcp_servers" (
	"organization_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"name" text COLLATE "C" NOT NULL,
	"transport" text NOT NULL,
	"destination" text,
	"sealed" text,
	"revision" integer NOT NULL,
	"status" text NOT NULL,
	"problem" text,
	"protocol_version" text,
	"checked_at" timestamp (3) with time zone,
	"due_at" timestamp (3) with time zone NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "mcp_servers_organization_id_id_pk" PRIMARY KEY("organization_id","id")
);
--> statement-breakpoint
ALTER TABLE "sessions" ADD COLUMN "standing_key_id" text COLLATE "C";--> statement-breakpoint
ALTER TABLE "tools" ADD COLUMN "server_id" text COLLATE "C";--> statement-breakpoint
ALTER TABLE "tools" ADD COLUMN "upstream_name" text;--> statement-breakpoint
ALTER TABLE "tools" ADD COLUMN "definition" text;--> statement-breakpoint
ALTER TABLE "tools" ADD COLUMN "pending" text;--> statement-breakpoint
ALTER TABLE "tools" ADD COLUMN "pending_digest" text COLLATE "C";--> statement-breakpoint
CREATE UNIQUE INDEX "mcp_servers_by_name" ON "mcp_servers" USING btree ("organization_id","name");--> statement-breakpoint
CREATE INDEX "mcp_servers_due" ON "mcp_servers" USING btree ("due_at");--> statement-breakpoint
CREATE INDEX "sessions_standing" ON "sessions" USING btree ("organization_id","standing_key_id","ended_at") WHERE standing_key_id is not null;
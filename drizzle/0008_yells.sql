CREATE TABLE "yells" (
	"organization_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"agent_id" text COLLATE "C" NOT NULL,
	"decision_id" text COLLATE "C" NOT NULL,
	"tool_name" text COLLATE "C" NOT NULL,
	"message" text NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	"resolved_at" timestamp (3) with time zone,
	"resolved_by" text,
	"comment" text,
	CONSTRAINT "yells_organization_id_id_pk" PRIMARY KEY("organization_id","id")
);
--> statement-breakpoint
ALTER TABLE "organizations" ADD COLUMN "yells_enabled" boolean DEFAULT true NOT NULL;--> statement-breakpoint
CREATE UNIQUE INDEX "yells_by_decision" ON "yells" USING btree ("organization_id","decision_id");--> statement-breakpoint
CREATE INDEX "yells_by_agent" ON "yells" USING btree ("organization_id","agent_id","created_at");--> statement-breakpoint
CREATE INDEX "yells_unresolved" ON "yells" USING btree ("organization_id","id") WHERE resolved_at is null;
CREATE TABLE "approvals" (
	"organization_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"agent_id" text COLLATE "C" NOT NULL,
	"session_id" text COLLATE "C" NOT NULL,
	"decision_id" text COLLATE "C" NOT NULL,
	"tool_name" text COLLATE "C" NOT NULL,
	"call_key" text COLLATE "C" NOT NULL,
	"reasons" text NOT NULL,
	"status" text COLLATE "C" NOT NULL,
	"expires_at" timestamp (3) with time zone NOT NULL,
	"answered_by" text,
	"answered_at" timestamp (3) with time zone,
	"comment" text,
	"created_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "approvals_organization_id_id_pk" PRIMARY KEY("organization_id","id")
);
--> statement-breakpoint
CREATE TABLE "grants" (
	"organization_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"agent_id" text COLLATE "C" NOT NULL,
	"tool_name" text COLLATE "C" NOT NULL,
	"reason" text,
	"created_by" text NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	"expires_at" timestamp (3) with time zone NOT NULL,
	"revoked_at" timestamp (3) with time zone,
	CONSTRAINT "grants_organization_id_id_pk" PRIMARY KEY("organization_id","id")
);
--> statement-breakpoint
CREATE TABLE "charges" (
	"organization_id" text COLLATE "C" NOT NULL,
	"meter" text COLLATE "C" NOT NULL,
	"total" bigint NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "charges_organization_id_meter_total_pk" PRIMARY KEY("organization_id","meter","total")
);
--> statement-breakpoint
CREATE TABLE "stop_receipts" (
	"organization_id" text COLLATE "C" NOT NULL,
	"intervention_id" text COLLATE "C" NOT NULL,
	"agent_id" text COLLATE "C" NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "stop_receipts_organization_id_intervention_id_agent_id_pk" PRIMARY KEY("organization_id","intervention_id","agent_id")
);
--> statement-breakpoint
ALTER TABLE "decisions" ADD COLUMN "retry_at" timestamp (3) with time zone;--> statement-breakpoint
ALTER TABLE "decisions" ADD COLUMN "approval_id" text COLLATE "C";--> statement-breakpoint
ALTER TABLE "decisions" ADD COLUMN "grant_id" text COLLATE "C";--> statement-breakpoint
ALTER TABLE "organizations" ADD COLUMN "approval_answer_seconds" integer DEFAULT 3600 NOT NULL;--> statement-breakpoint
ALTER TABLE "organizations" ADD COLUMN "approval_use_seconds" integer DEFAULT 600 NOT NULL;--> statement-breakpoint
ALTER TABLE "organizations" ADD COLUMN "max_open_approvals" integer DEFAULT 50 NOT NULL;--> statement-breakpoint
CREATE INDEX "approvals_by_call" ON "approvals" USING btree ("organization_id","call_key","expires_at");--> statement-breakpoint
CREATE INDEX "approvals_by_status" ON "approvals" USING btree ("organization_id","status","id");--> statement-breakpoint
CREATE INDEX "approvals_by_agent" ON "approvals" USING btree ("organization_id","agent_id","id");--> statement-breakpoint
CREATE INDEX "approvals_open" ON "approvals" USING btree ("organization_id","agent_id") WHERE status in ('PENDING', 'APPROVED');--> statement-breakpoint
CREATE INDEX "approvals_due" ON "approvals" USING btree ("expires_at") WHERE status in ('PENDING', 'APPROVED');--> statement-breakpoint
CREATE INDEX "grants_by_agent" ON "grants" USING btree ("organization_id","agent_id","expires_at");--> statement-breakpoint
CREATE INDEX "charges_by_time" ON "charges" USING btree ("organization_id","meter","created_at","total");--> statement-breakpoint
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON charges FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
--> statement-breakpoint
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON stop_receipts FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

CREATE TABLE "alerts" (
	"organization_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"acknowledged_at" timestamp (3) with time zone,
	"acknowledged_by" text,
	"comment" text,
	CONSTRAINT "alerts_organization_id_id_pk" PRIMARY KEY("organization_id","id")
);
--> statement-breakpoint
CREATE TABLE "rule_versions" (
	"organization_id" text COLLATE "C" NOT NULL,
	"subject" text COLLATE "C" NOT NULL,
	"number" integer NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"previous_id" text COLLATE "C",
	"author" text NOT NULL,
	"note" text,
	"created_at" timestamp (3) with time zone NOT NULL,
	"name" text NOT NULL,
	"category" text NOT NULL,
	"when" text NOT NULL,
	"threshold" text,
	"action" text NOT NULL,
	"severity" text NOT NULL,
	"cooldown_seconds" integer NOT NULL,
	"applies_to" text NOT NULL,
	"policy_id" text COLLATE "C",
	"enabled" boolean NOT NULL,
	CONSTRAINT "rule_versions_organization_id_subject_number_pk" PRIMARY KEY("organization_id","subject","number")
);
--> statement-breakpoint
CREATE TABLE "rules" (
	"organization_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"current_id" text COLLATE "C" NOT NULL,
	"template" text,
	"created_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "rules_organization_id_id_pk" PRIMARY KEY("organization_id","id")
);
--> statement-breakpoint
ALTER TABLE "charges" ALTER COLUMN "total" SET DATA TYPE numeric;--> statement-breakpoint
ALTER TABLE "interventions" ADD COLUMN "rule_id" text COLLATE "C";--> statement-breakpoint
ALTER TABLE "interventions" ADD COLUMN "rule_version_id" text COLLATE "C";--> statement-breakpoint
ALTER TABLE "interventions" ADD COLUMN "policy_id" text COLLATE "C";--> statement-breakpoint
ALTER TABLE "interventions" ADD COLUMN "decision_id" text COLLATE "C";--> statement-breakpoint
ALTER TABLE "interventions" ADD COLUMN "silenced_by" text COLLATE "C";--> statement-breakpoint
ALTER TABLE "interventions" ADD COLUMN "silenced_before" integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "interventions" ADD COLUMN "cooldown_until" timestamp (3) with time zone;--> statement-breakpoint
CREATE INDEX "alerts_open" ON "alerts" USING btree ("organization_id") WHERE acknowledged_at is null;--> statement-breakpoint
CREATE UNIQUE INDEX "rule_versions_by_id" ON "rule_versions" USING btree ("organization_id","id");--> statement-breakpoint
CREATE INDEX "interventions_by_rule" ON "interventions" USING btree ("organization_id","rule_id","sequence");--> statement-breakpoint
CREATE INDEX "interventions_by_rule_and_agent" ON "interventions" USING btree ("organization_id","rule_id","agent_id","sequence");--> statement-breakpoint
CREATE INDEX "interventions_silenced" ON "interventions" USING btree ("organization_id","silenced_by") WHERE silenced_by is not null;--> statement-breakpoint
CREATE INDEX "interventions_violations" ON "interventions" USING btree ("organization_id","agent_id","policy_id") WHERE policy_id is not null;--> statement-breakpoint
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON rule_versions FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

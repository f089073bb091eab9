CREATE TABLE "conversation_steps" (
	"organization_id" text COLLATE "C" NOT NULL,
	"conversation_id" text COLLATE "C" NOT NULL,
	"number" integer NOT NULL,
	"kind" text COLLATE "C" NOT NULL,
	"text" text NOT NULL,
	"author" text,
	"tool" text,
	"proposal_id" text COLLATE "C",
	"created_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "conversation_steps_organization_id_conversation_id_number_pk" PRIMARY KEY("organization_id","conversation_id","number")
);
--> statement-breakpoint
CREATE TABLE "conversations" (
	"organization_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"title" text NOT NULL,
	"status" text COLLATE "C" NOT NULL,
	"turn" integer NOT NULL,
	"last_step" integer NOT NULL,
	"history" text NOT NULL,
	"lease_until" timestamp (3) with time zone NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "conversations_organization_id_id_pk" PRIMARY KEY("organization_id","id")
);
--> statement-breakpoint
CREATE TABLE "github_syncs" (
	"organization_id" text COLLATE "C" PRIMARY KEY NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"api_url" text NOT NULL,
	"app_id" text NOT NULL,
	"sealed" text NOT NULL,
	"repository" text NOT NULL,
	"branch" text,
	"poll_seconds" integer NOT NULL,
	"setup" text,
	"commit" text,
	"outcome" text COLLATE "C",
	"held_for" text,
	"accepted" text,
	"checked" text NOT NULL,
	"last_error" text,
	"synced_at" timestamp (3) with time zone,
	"due_at" timestamp (3) with time zone NOT NULL,
	"round" integer NOT NULL,
	"leased_until" timestamp (3) with time zone,
	"limited_until" timestamp (3) with time zone
);
--> statement-breakpoint
CREATE TABLE "judgements" (
	"organization_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"rule_id" text COLLATE "C" NOT NULL,
	"agent_id" text COLLATE "C" NOT NULL,
	"decision_id" text COLLATE "C" NOT NULL,
	"status" text COLLATE "C" NOT NULL,
	"reason" text,
	"policy_version_id" text COLLATE "C",
	"intervention_id" text COLLATE "C",
	"tokens" bigint NOT NULL,
	"attempts" integer NOT NULL,
	"due_at" timestamp (3) with time zone NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "judgements_organization_id_id_pk" PRIMARY KEY("organization_id","id")
);
--> statement-breakpoint
CREATE TABLE "judging_days" (
	"organization_id" text COLLATE "C" NOT NULL,
	"day" text COLLATE "C" NOT NULL,
	"tokens" bigint NOT NULL,
	CONSTRAINT "judging_days_organization_id_day_pk" PRIMARY KEY("organization_id","day")
);
--> statement-breakpoint
CREATE TABLE "models" (
	"organization_id" text COLLATE "C" PRIMARY KEY NOT NULL,
	"provider" text NOT NULL,
	"base_url" text NOT NULL,
	"name" text NOT NULL,
	"sealed_key" text,
	"judging_tokens_per_day" bigint NOT NULL,
	"updated_at" timestamp (3) with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "proposals" (
	"organization_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"title" text NOT NULL,
	"rationale" text,
	"draft" text NOT NULL,
	"assessment" text NOT NULL,
	"base" text NOT NULL,
	"status" text COLLATE "C" NOT NULL,
	"author" text NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	"answered_by" text,
	"answered_at" timestamp (3) with time zone,
	"comment" text,
	"pull_request_url" text,
	CONSTRAINT "proposals_organization_id_id_pk" PRIMARY KEY("organization_id","id")
);
--> statement-breakpoint
ALTER TABLE "flow_policy_versions" ADD COLUMN "commit" text;--> statement-breakpoint
ALTER TABLE "rule_versions" ADD COLUMN "judged" boolean DEFAULT false NOT NULL;--> statement-breakpoint
CREATE INDEX "conversations_running" ON "conversations" USING btree ("organization_id","lease_until") WHERE status = 'RUNNING';--> statement-breakpoint
CREATE INDEX "judgements_due" ON "judgements" USING btree ("organization_id","due_at","id") WHERE status = 'PENDING';--> statement-breakpoint
CREATE INDEX "judgements_by_age" ON "judgements" USING btree ("created_at");--> statement-breakpoint
CREATE INDEX "proposals_by_status" ON "proposals" USING btree ("organization_id","status","id");
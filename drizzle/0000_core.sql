CREATE TABLE "events" (
	"organization_id" text COLLATE "C" NOT NULL,
	"sequence" bigint NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	"hash_format" smallint NOT NULL,
	"hash" text NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"type" text COLLATE "C" NOT NULL,
	"actor" text NOT NULL,
	"actor_id" text COLLATE "C",
	"subject_id" text COLLATE "C" NOT NULL,
	"agent_id" text COLLATE "C",
	"before" text,
	"after" text,
	CONSTRAINT "events_organization_id_sequence_pk" PRIMARY KEY("organization_id","sequence")
);
--> statement-breakpoint
CREATE TABLE "ledgers" (
	"organization_id" text COLLATE "C" PRIMARY KEY NOT NULL,
	"event_sequence" bigint DEFAULT 0 NOT NULL,
	"event_hash" text DEFAULT '' NOT NULL,
	"decision_sequence" bigint DEFAULT 0 NOT NULL,
	"decision_hash" text DEFAULT '' NOT NULL,
	"clock" timestamp (3) with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "agents" (
	"organization_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"handle" text COLLATE "C" NOT NULL,
	"name" text NOT NULL,
	"status" text COLLATE "C" NOT NULL,
	"intervention_id" text COLLATE "C",
	"trial_until" timestamp (3) with time zone,
	"first_grid_version" integer NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "agents_organization_id_id_pk" PRIMARY KEY("organization_id","id")
);
--> statement-breakpoint
CREATE TABLE "decisions" (
	"organization_id" text COLLATE "C" NOT NULL,
	"sequence" bigint NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	"hash_format" smallint NOT NULL,
	"hash" text NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"agent_id" text COLLATE "C" NOT NULL,
	"session_id" text COLLATE "C" NOT NULL,
	"key_id" text COLLATE "C",
	"request_id" text COLLATE "C",
	"tool_name" text COLLATE "C" NOT NULL,
	"workflow" text,
	"outcome" text COLLATE "C" NOT NULL,
	"would_have_been" text,
	"reasons" text NOT NULL,
	"units" integer NOT NULL,
	"recipients" text,
	"secrets" text,
	"grid_version" integer NOT NULL,
	"event_sequence" bigint NOT NULL,
	"arguments" text,
	"arguments_hash" text NOT NULL,
	"call_hash" text,
	CONSTRAINT "decisions_organization_id_sequence_pk" PRIMARY KEY("organization_id","sequence")
);
--> statement-breakpoint
CREATE TABLE "results" (
	"organization_id" text COLLATE "C" NOT NULL,
	"sequence" bigint NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	"hash_format" smallint NOT NULL,
	"hash" text NOT NULL,
	"decision_id" text COLLATE "C" NOT NULL,
	"agent_id" text COLLATE "C" NOT NULL,
	"status" text NOT NULL,
	"tokens" integer,
	"cost_nanos" bigint,
	CONSTRAINT "results_organization_id_sequence_pk" PRIMARY KEY("organization_id","sequence")
);
--> statement-breakpoint
CREATE TABLE "interventions" (
	"organization_id" text COLLATE "C" NOT NULL,
	"sequence" bigint NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"action" text COLLATE "C" NOT NULL,
	"severity" text COLLATE "C" NOT NULL,
	"agent_id" text COLLATE "C",
	"actor" text NOT NULL,
	"reason" text,
	"created_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "interventions_organization_id_sequence_pk" PRIMARY KEY("organization_id","sequence")
);
--> statement-breakpoint
CREATE TABLE "api_keys" (
	"organization_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"name" text NOT NULL,
	"role" text NOT NULL,
	"scopes" text,
	"agent_id" text COLLATE "C",
	"secret_hash" text COLLATE "C" NOT NULL,
	"created_by" text NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	"expires_at" timestamp (3) with time zone,
	"revoked_at" timestamp (3) with time zone,
	CONSTRAINT "api_keys_organization_id_id_pk" PRIMARY KEY("organization_id","id")
);
--> statement-breakpoint
CREATE TABLE "organizations" (
	"id" text COLLATE "C" PRIMARY KEY NOT NULL,
	"name" text NOT NULL,
	"owns_server" boolean NOT NULL,
	"internal_domains" text NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "grid_changes" (
	"organization_id" text COLLATE "C" NOT NULL,
	"agent_id" text COLLATE "C" NOT NULL,
	"kind" text COLLATE "C" NOT NULL,
	"key" text COLLATE "C" NOT NULL,
	"version" integer NOT NULL,
	"before" jsonb,
	"after" jsonb,
	CONSTRAINT "grid_changes_organization_id_agent_id_kind_key_version_pk" PRIMARY KEY("organization_id","agent_id","kind","key","version")
);
--> statement-breakpoint
CREATE TABLE "grid_entries" (
	"organization_id" text COLLATE "C" NOT NULL,
	"agent_id" text COLLATE "C" NOT NULL,
	"kind" text COLLATE "C" NOT NULL,
	"key" text COLLATE "C" NOT NULL,
	"value" jsonb NOT NULL,
	CONSTRAINT "grid_entries_organization_id_agent_id_kind_key_pk" PRIMARY KEY("organization_id","agent_id","kind","key")
);
--> statement-breakpoint
CREATE TABLE "sessions" (
	"organization_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"agent_id" text COLLATE "C" NOT NULL,
	"external_id" text COLLATE "C",
	"created_at" timestamp (3) with time zone NOT NULL,
	"ended_at" timestamp (3) with time zone,
	CONSTRAINT "sessions_organization_id_id_pk" PRIMARY KEY("organization_id","id")
);
--> statement-breakpoint
CREATE TABLE "tools" (
	"organization_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"name" text COLLATE "C" NOT NULL,
	"description" text,
	"discovered" boolean NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "tools_organization_id_id_pk" PRIMARY KEY("organization_id","id")
);
--> statement-breakpoint
CREATE TABLE "versions" (
	"organization_id" text COLLATE "C" NOT NULL,
	"subject" text COLLATE "C" NOT NULL,
	"number" integer NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"previous_id" text COLLATE "C",
	"author" text NOT NULL,
	"note" text,
	"created_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "versions_organization_id_subject_number_pk" PRIMARY KEY("organization_id","subject","number")
);
--> statement-breakpoint
CREATE INDEX "events_by_time" ON "events" USING btree ("organization_id","created_at","sequence");--> statement-breakpoint
CREATE INDEX "events_by_type" ON "events" USING btree ("organization_id","type","sequence");--> statement-breakpoint
CREATE INDEX "events_by_actor" ON "events" USING btree ("organization_id","actor_id","sequence");--> statement-breakpoint
CREATE INDEX "events_by_subject" ON "events" USING btree ("organization_id","subject_id","sequence");--> statement-breakpoint
CREATE INDEX "events_by_agent" ON "events" USING btree ("organization_id","agent_id","sequence");--> statement-breakpoint
CREATE UNIQUE INDEX "agents_by_handle" ON "agents" USING btree ("organization_id",lower(handle));--> statement-breakpoint
CREATE INDEX "agents_by_status" ON "agents" USING btree ("organization_id","status","id");--> statement-breakpoint
CREATE INDEX "decisions_by_time" ON "decisions" USING btree ("organization_id","created_at","sequence");--> statement-breakpoint
CREATE INDEX "decisions_by_agent" ON "decisions" USING btree ("organization_id","agent_id","sequence");--> statement-breakpoint
CREATE INDEX "decisions_by_session" ON "decisions" USING btree ("organization_id","session_id","sequence");--> statement-breakpoint
CREATE INDEX "decisions_by_tool" ON "decisions" USING btree ("organization_id","tool_name","sequence");--> statement-breakpoint
CREATE INDEX "decisions_refused" ON "decisions" USING btree ("organization_id","outcome","sequence") WHERE outcome <> 'ALLOW';--> statement-breakpoint
CREATE INDEX "decisions_waived" ON "decisions" USING btree ("organization_id","sequence") WHERE would_have_been is not null;--> statement-breakpoint
CREATE INDEX "decisions_by_request" ON "decisions" USING btree ("organization_id","session_id","request_id") WHERE request_id is not null;--> statement-breakpoint
CREATE UNIQUE INDEX "results_by_decision" ON "results" USING btree ("organization_id","decision_id");--> statement-breakpoint
CREATE UNIQUE INDEX "interventions_by_id" ON "interventions" USING btree ("organization_id","id");--> statement-breakpoint
CREATE INDEX "interventions_by_agent" ON "interventions" USING btree ("organization_id","agent_id","sequence");--> statement-breakpoint
CREATE INDEX "interventions_by_action" ON "interventions" USING btree ("organization_id","action","sequence");--> statement-breakpoint
CREATE INDEX "interventions_by_time" ON "interventions" USING btree ("organization_id","created_at","sequence");--> statement-breakpoint
CREATE UNIQUE INDEX "api_keys_by_secret" ON "api_keys" USING btree ("secret_hash");--> statement-breakpoint
CREATE INDEX "api_keys_by_agent" ON "api_keys" USING btree ("organization_id","agent_id");--> statement-breakpoint
CREATE INDEX "api_keys_revoked" ON "api_keys" USING btree ("organization_id","revoked_at") WHERE revoked_at is not null;--> statement-breakpoint
CREATE UNIQUE INDEX "organizations_one_owner" ON "organizations" USING btree ("owns_server") WHERE owns_server;--> statement-breakpoint
CREATE INDEX "grid_changes_by_version" ON "grid_changes" USING btree ("organization_id","version");--> statement-breakpoint
CREATE UNIQUE INDEX "sessions_by_external_id" ON "sessions" USING btree ("organization_id","agent_id","external_id");--> statement-breakpoint
CREATE INDEX "sessions_by_agent" ON "sessions" USING btree ("organization_id","agent_id","id");--> statement-breakpoint
CREATE INDEX "sessions_open" ON "sessions" USING btree ("organization_id","agent_id") WHERE ended_at is null;--> statement-breakpoint
CREATE UNIQUE INDEX "tools_by_name" ON "tools" USING btree ("organization_id","name");--> statement-breakpoint
CREATE INDEX "tools_discovered" ON "tools" USING btree ("organization_id") WHERE discovered;--> statement-breakpoint
CREATE UNIQUE INDEX "versions_by_id" ON "versions" USING btree ("organization_id","id");
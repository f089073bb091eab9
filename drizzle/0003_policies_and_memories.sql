CREATE TABLE "memories" (
	"organization_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"agent_id" text COLLATE "C" NOT NULL,
	"category" text COLLATE "C" NOT NULL,
	"importance" text COLLATE "C" NOT NULL,
	"source" text COLLATE "C" NOT NULL,
	"base_confidence" double precision NOT NULL,
	"confirmed_at" timestamp (3) with time zone NOT NULL,
	"expires_at" timestamp (3) with time zone,
	"policy_id" text COLLATE "C",
	"policy_version_id" text COLLATE "C",
	"created_at" timestamp (3) with time zone NOT NULL,
	"author" text NOT NULL,
	"searchable" text COLLATE "C" NOT NULL,
	"content" text NOT NULL,
	CONSTRAINT "memories_organization_id_id_pk" PRIMARY KEY("organization_id","id")
);
--> statement-breakpoint
CREATE TABLE "acknowledgements" (
	"organization_id" text COLLATE "C" NOT NULL,
	"agent_id" text COLLATE "C" NOT NULL,
	"sequence" bigint NOT NULL,
	"policy_id" text COLLATE "C" NOT NULL,
	"version_id" text COLLATE "C" NOT NULL,
	"wording" integer NOT NULL,
	"actor" text NOT NULL,
	"forced_reason" text,
	"created_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "acknowledgements_organization_id_agent_id_sequence_pk" PRIMARY KEY("organization_id","agent_id","sequence")
);
--> statement-breakpoint
CREATE TABLE "onboardings" (
	"organization_id" text COLLATE "C" NOT NULL,
	"agent_id" text COLLATE "C" NOT NULL,
	"acknowledged" text NOT NULL,
	"completed" boolean NOT NULL,
	"digest" text COLLATE "C" NOT NULL,
	CONSTRAINT "onboardings_organization_id_agent_id_pk" PRIMARY KEY("organization_id","agent_id")
);
--> statement-breakpoint
CREATE TABLE "policies" (
	"organization_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"current_id" text COLLATE "C" NOT NULL,
	"category" text NOT NULL,
	"enforcement" text NOT NULL,
	"applies_to" text NOT NULL,
	"archived" boolean NOT NULL,
	"rank" text COLLATE "C" NOT NULL,
	"searchable" text COLLATE "C" NOT NULL,
	"template" text,
	"created_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "policies_organization_id_id_pk" PRIMARY KEY("organization_id","id")
);
--> statement-breakpoint
CREATE TABLE "policy_versions" (
	"organization_id" text COLLATE "C" NOT NULL,
	"subject" text COLLATE "C" NOT NULL,
	"number" integer NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"previous_id" text COLLATE "C",
	"author" text NOT NULL,
	"note" text,
	"created_at" timestamp (3) with time zone NOT NULL,
	"category" text NOT NULL,
	"enforcement" text NOT NULL,
	"applies_to" text NOT NULL,
	"archived" boolean NOT NULL,
	"name" text NOT NULL,
	"content" text NOT NULL,
	"priority" integer NOT NULL,
	"wording" integer NOT NULL,
	CONSTRAINT "policy_versions_organization_id_subject_number_pk" PRIMARY KEY("organization_id","subject","number")
);
--> statement-breakpoint
ALTER TABLE "organizations" ADD COLUMN "memory_half_life_seconds" integer DEFAULT 7776000 NOT NULL;--> statement-breakpoint
CREATE INDEX "memories_by_agent" ON "memories" USING btree ("organization_id","agent_id","id");--> statement-breakpoint
CREATE INDEX "policies_by_rank" ON "policies" USING btree ("organization_id","rank");--> statement-breakpoint
CREATE UNIQUE INDEX "policy_versions_by_id" ON "policy_versions" USING btree ("organization_id","id");--> statement-breakpoint
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON policy_versions FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
--> statement-breakpoint
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON acknowledgements FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

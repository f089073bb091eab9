CREATE TABLE "flow_steps" (
	"organization_id" text COLLATE "C" NOT NULL,
	"session_id" text COLLATE "C" NOT NULL,
	"number" integer NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"agent_id" text COLLATE "C" NOT NULL,
	"kind" text NOT NULL,
	"decision_id" text COLLATE "C",
	"trajectory" text NOT NULL,
	"causes" text NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "flow_steps_organization_id_session_id_number_pk" PRIMARY KEY("organization_id","session_id","number")
);
--> statement-breakpoint
ALTER TABLE "decisions" ADD COLUMN "flow_version" integer;--> statement-breakpoint
ALTER TABLE "decisions" ADD COLUMN "flow" text;--> statement-breakpoint
ALTER TABLE "sessions" ADD COLUMN "flow_version_id" text COLLATE "C" NOT NULL;--> statement-breakpoint
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON flow_steps FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

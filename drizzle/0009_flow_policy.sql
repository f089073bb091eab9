CREATE TABLE "flow_batteries" (
	"organization_id" text COLLATE "C" NOT NULL,
	"name" text COLLATE "C" NOT NULL,
	"source" text NOT NULL,
	CONSTRAINT "flow_batteries_organization_id_name_pk" PRIMARY KEY("organization_id","name")
);
--> statement-breakpoint
CREATE TABLE "flow_policy_errors" (
	"organization_id" text COLLATE "C" PRIMARY KEY NOT NULL,
	"error" text NOT NULL
);
--> statement-breakpoint
CREATE TABLE "flow_policy_versions" (
	"organization_id" text COLLATE "C" NOT NULL,
	"subject" text COLLATE "C" NOT NULL,
	"number" integer NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"previous_id" text COLLATE "C",
	"author" text NOT NULL,
	"note" text,
	"created_at" timestamp (3) with time zone NOT NULL,
	"source" text NOT NULL,
	"effective_source" text NOT NULL,
	"tests" text NOT NULL,
	"batteries" text NOT NULL,
	CONSTRAINT "flow_policy_versions_organization_id_subject_number_pk" PRIMARY KEY("organization_id","subject","number")
);
--> statement-breakpoint
ALTER TABLE "organizations" ADD COLUMN "flow_enforced" boolean DEFAULT true NOT NULL;--> statement-breakpoint
CREATE UNIQUE INDEX "flow_policy_versions_by_id" ON "flow_policy_versions" USING btree ("organization_id","id");--> statement-breakpoint
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON flow_policy_versions FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

CREATE TABLE "retention_marks" (
	"organization_id" text COLLATE "C" PRIMARY KEY NOT NULL,
	"through" bigint NOT NULL
);
--> statement-breakpoint
ALTER TABLE "decisions" ADD COLUMN "erasure_event" bigint;--> statement-breakpoint
ALTER TABLE "organizations" ADD COLUMN "argument_retention_seconds" integer DEFAULT 0 NOT NULL;
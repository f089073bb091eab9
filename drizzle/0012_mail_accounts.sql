CREATE TABLE "documents" (
	"organization_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"name" text COLLATE "C" NOT NULL,
	"media_type" text NOT NULL,
	"size" integer NOT NULL,
	"sha256" text COLLATE "C" NOT NULL,
	"base64" text NOT NULL,
	"agent_ids" text[] NOT NULL,
	"updated_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "documents_organization_id_id_pk" PRIMARY KEY("organization_id","id")
);
--> statement-breakpoint
CREATE TABLE "mail_send_outcomes" (
	"organization_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"status" text NOT NULL,
	"accepted" text NOT NULL,
	"rejected" text NOT NULL,
	"detail" text NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "mail_send_outcomes_organization_id_id_pk" PRIMARY KEY("organization_id","id")
);
--> statement-breakpoint
CREATE TABLE "mail_sends" (
	"organization_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"account_id" text COLLATE "C" NOT NULL,
	"agent_id" text COLLATE "C" NOT NULL,
	"decision_id" text COLLATE "C" NOT NULL,
	"fingerprint" text COLLATE "C" NOT NULL,
	"message_id" text NOT NULL,
	"recipients" text NOT NULL,
	"attachments" text NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "mail_sends_organization_id_id_pk" PRIMARY KEY("organization_id","id")
);
--> statement-breakpoint
CREATE TABLE "mail_accounts" (
	"organization_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"address" text COLLATE "C" NOT NULL,
	"imap" text NOT NULL,
	"smtp" text NOT NULL,
	"authentication" text NOT NULL,
	"sealed" text NOT NULL,
	"ca_certificate" text,
	"send_limit" integer DEFAULT 20 NOT NULL,
	"send_window_seconds" integer DEFAULT 3600 NOT NULL,
	"allowlist" text,
	"revision" integer NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "mail_accounts_organization_id_id_pk" PRIMARY KEY("organization_id","id")
);
--> statement-breakpoint
CREATE TABLE "mail_assignments" (
	"organization_id" text COLLATE "C" NOT NULL,
	"agent_id" text COLLATE "C" NOT NULL,
	"account_id" text COLLATE "C" NOT NULL,
	CONSTRAINT "mail_assignments_organization_id_agent_id_pk" PRIMARY KEY("organization_id","agent_id")
);
--> statement-breakpoint
CREATE TABLE "mail_filters" (
	"organization_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"account_id" text COLLATE "C" NOT NULL,
	"agent_id" text COLLATE "C" NOT NULL,
	"key_id" text COLLATE "C" NOT NULL,
	"criteria" text NOT NULL,
	"destination" text NOT NULL,
	"uid_validity" bigint NOT NULL,
	"next_uid" bigint NOT NULL,
	"problem" text,
	"created_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "mail_filters_organization_id_id_pk" PRIMARY KEY("organization_id","id")
);
--> statement-breakpoint
CREATE TABLE "mail_sweeps" (
	"organization_id" text COLLATE "C" NOT NULL,
	"account_id" text COLLATE "C" NOT NULL,
	"due_at" timestamp (3) with time zone NOT NULL,
	CONSTRAINT "mail_sweeps_organization_id_account_id_pk" PRIMARY KEY("organization_id","account_id")
);
--> statement-breakpoint
CREATE UNIQUE INDEX "documents_by_name" ON "documents" USING btree ("organization_id","name");--> statement-breakpoint
CREATE INDEX "mail_sends_by_fingerprint" ON "mail_sends" USING btree ("organization_id","fingerprint","created_at");--> statement-breakpoint
CREATE INDEX "mail_sends_by_account" ON "mail_sends" USING btree ("organization_id","account_id","id");--> statement-breakpoint
CREATE INDEX "mail_sends_by_agent" ON "mail_sends" USING btree ("organization_id","agent_id","id");--> statement-breakpoint
CREATE UNIQUE INDEX "mail_accounts_by_address" ON "mail_accounts" USING btree ("organization_id","address");--> statement-breakpoint
CREATE INDEX "mail_assignments_by_account" ON "mail_assignments" USING btree ("organization_id","account_id");--> statement-breakpoint
CREATE INDEX "mail_filters_by_account" ON "mail_filters" USING btree ("organization_id","account_id");--> statement-breakpoint
CREATE INDEX "mail_sweeps_due" ON "mail_sweeps" USING btree ("due_at");
DROP INDEX "events_by_time";--> statement-breakpoint
DROP INDEX "decisions_by_time";--> statement-breakpoint
DROP INDEX "interventions_by_time";--> statement-breakpoint
DROP INDEX "charges_by_time";--> statement-breakpoint
DROP INDEX "decisions_by_agent";--> statement-breakpoint
DROP INDEX "decisions_by_session";--> statement-breakpoint
DROP INDEX "decisions_by_tool";--> statement-breakpoint
DROP INDEX "decisions_by_request";--> statement-breakpoint
ALTER TABLE "charges" DROP CONSTRAINT "charges_organization_id_meter_total_pk";--> statement-breakpoint
ALTER TABLE "charges" ADD CONSTRAINT "charges_meter_organization_id_created_at_total_pk" PRIMARY KEY("meter","organization_id","created_at","total");--> statement-breakpoint
ALTER TABLE "charges" ADD COLUMN "untimed" boolean DEFAULT false NOT NULL;--> statement-breakpoint
CREATE INDEX "approvals_by_tool" ON "approvals" USING btree ("organization_id","tool_name","id");--> statement-breakpoint
CREATE INDEX "interventions_by_severity" ON "interventions" USING btree ("organization_id","severity","sequence");--> statement-breakpoint
CREATE INDEX "charges_by_total" ON "charges" USING btree ("meter","organization_id","total") WHERE not untimed;--> statement-breakpoint
CREATE INDEX "deliveries_by_status" ON "notification_deliveries" USING btree ("organization_id","status","id");--> statement-breakpoint
CREATE INDEX "decisions_by_agent" ON "decisions" USING btree ("agent_id","sequence");--> statement-breakpoint
CREATE INDEX "decisions_by_session" ON "decisions" USING btree ("session_id","sequence");--> statement-breakpoint
CREATE INDEX "decisions_by_tool" ON "decisions" USING btree ("tool_name","organization_id","sequence");--> statement-breakpoint
CREATE INDEX "decisions_by_request" ON "decisions" USING btree ("session_id","request_id") WHERE request_id is not null;
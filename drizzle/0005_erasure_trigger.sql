-- Whole rows are compared, so a column added later is protected too.
CREATE FUNCTION allow_only_erasure() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  erased record := OLD;
BEGIN
  erased.arguments := NULL;
  erased.call_hash := NULL;
  erased.erasure_event := NEW.erasure_event;
  IF OLD.erasure_event IS NULL AND NEW.erasure_event IS NOT NULL AND NEW IS NOT DISTINCT FROM erased THEN
    RETURN NEW;
  END IF;
  RAISE EXCEPTION '% is append-only', TG_TABLE_NAME;
END $$;
--> statement-breakpoint
DROP TRIGGER append_only ON decisions;
--> statement-breakpoint
CREATE TRIGGER append_only BEFORE DELETE OR TRUNCATE ON decisions FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
--> statement-breakpoint
CREATE TRIGGER erasure_only BEFORE UPDATE ON decisions FOR EACH ROW EXECUTE FUNCTION allow_only_erasure();

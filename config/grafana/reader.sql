-- The role that Grafana signs in with: it reads the dashboard_* views, and no table.
-- Run it in Trustcast's database after `trustcast migrate`. Running it again sets a new password.
--   psql "$ADMIN_URL" -v password=SECRET -f config/grafana/reader.sql
\set ON_ERROR_STOP on
BEGIN;
SELECT 'CREATE ROLE trustcast_grafana'
WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = 'trustcast_grafana') \gexec
ALTER ROLE trustcast_grafana LOGIN PASSWORD :'password';
ALTER ROLE trustcast_grafana SET default_transaction_read_only = on;
ALTER ROLE trustcast_grafana SET statement_timeout = '30s';
GRANT SELECT
ON dashboard_years, dashboard_trust, dashboard_classes, dashboard_predictions, dashboard_alerts,
   dashboard_risks, dashboard_programs
TO trustcast_grafana;
COMMIT;

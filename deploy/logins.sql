-- Run once by psql, as a superuser or as a managed database's administrator (CREATEROLE and CREATEDB).
-- `claimlog migrate` then grants the service what it needs.
\getenv owner_password OWNER_PASSWORD
\getenv service_password SERVICE_PASSWORD

CREATE ROLE claimlog_owner LOGIN PASSWORD :'owner_password';
CREATE ROLE claimlog_service LOGIN PASSWORD :'service_password';
-- Only a superuser or a member of a role may give it a database.
GRANT claimlog_owner TO CURRENT_USER;
CREATE DATABASE claimlog OWNER claimlog_owner TEMPLATE template0 ENCODING 'UTF8';

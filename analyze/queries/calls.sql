-- The large tables are read through visit(), an aggregate that hands each row to C++. That takes half the
-- time of stepping through a cursor.
SELECT visit(site_id, start_ns, duration_ns, correlation_id) FROM raw_call

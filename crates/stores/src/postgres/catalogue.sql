-- One JSON object for each table: the one named by $1, or with '' all that the user has a privilege on.
WITH RECURSIVE base (oid, base, typmod, not_null) AS (
  SELECT oid, oid, -1, false FROM pg_type WHERE typtype <> 'd'
  UNION ALL
  SELECT d.oid, b.base, greatest(d.typtypmod, b.typmod), d.typnotnull OR b.not_null
  FROM pg_type d JOIN base b ON b.oid = d.typbasetype
)
SELECT json_build_object(
  'oid', c.oid::int8, 'namespace', n.nspname, 'name', c.relname, 'is_visible', pg_table_is_visible(c.oid),
  'has_policies', row_security_active(c.oid),
  'can_lock', c.relkind IN ('r', 'p') AND has_any_column_privilege(c.oid, 'UPDATE'),
  'alters_records', c.relkind NOT IN ('r', 'p') OR c.relhasrules OR EXISTS (
    SELECT FROM pg_trigger WHERE NOT tgisinternal
      AND (tgrelid = c.oid OR tgrelid IN (SELECT relid FROM pg_partition_tree(c.oid)))),
  'columns', (
    SELECT coalesce(json_agg(json_build_object(
      'name', a.attname, 'cast', format_type(t.oid, -1), 'item', item.typname, 'is_array', item.oid <> t.oid,
      'modifier', greatest(a.atttypmod, b.typmod), 'not_null', a.attnotnull OR b.not_null,
      'default', coalesce(pg_get_expr(d.adbin, d.adrelid), pg_get_expr(declared.typdefaultbin, 0)),
      'is_always', a.attidentity = 'a', 'is_computed', a.attgenerated <> '',
      'sequence', (
        SELECT s.oid::regclass::text FROM pg_depend e JOIN pg_class s ON s.oid = e.objid AND s.relkind = 'S'
        WHERE e.classid = 'pg_class'::regclass AND e.refobjid = c.oid AND e.refobjsubid = a.attnum LIMIT 1),
      'choices', (SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = item.oid)
    ) ORDER BY a.attnum), '[]')
    FROM pg_attribute a
    JOIN pg_type declared ON declared.oid = a.atttypid
    JOIN base b ON b.oid = a.atttypid
    JOIN pg_type t ON t.oid = b.base
    JOIN pg_type item ON item.oid = CASE WHEN t.typcategory = 'A' THEN t.typelem ELSE t.oid END
    LEFT JOIN pg_attrdef d ON d.adrelid = c.oid AND d.adnum = a.attnum
    WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped),
  'indexes', (
    SELECT coalesce(json_agg(json_build_object(
      'predicate', pg_get_expr(i.indpred, i.indrelid),
      'terms', (SELECT json_agg(pg_get_indexdef(i.indexrelid, k, false) ORDER BY k) FROM generate_series(1, i.indnkeyatts) k)
    ) ORDER BY NOT i.indisprimary, i.indexrelid), '[]')
    FROM pg_index i WHERE i.indrelid = c.oid AND i.indisunique AND i.indisvalid),
  'foreign_keys', (
    SELECT coalesce(json_agg(json_build_object(
      'target', f.confrelid::int8,
      'columns', (
        SELECT json_agg(json_build_array(ours.attname, theirs.attname) ORDER BY k.n)
        FROM unnest(f.conkey, f.confkey) WITH ORDINALITY k (ours, theirs, n)
        JOIN pg_attribute ours ON ours.attrelid = f.conrelid AND ours.attnum = k.ours
        JOIN pg_attribute theirs ON theirs.attrelid = f.confrelid AND theirs.attnum = k.theirs)
    ) ORDER BY f.conkey), '[]')
    FROM pg_constraint f WHERE f.conrelid = c.oid AND f.contype = 'f' AND f.conparentid = 0)
)::text
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE CASE WHEN $1::text <> '' THEN c.oid = to_regclass(nullif($1::text, ''))
  ELSE c.relkind IN ('r', 'p') AND NOT c.relispartition AND c.relname <> 'rowplan_journal'
    AND n.nspname <> 'information_schema' AND (n.nspname !~ '^pg_' OR n.oid = pg_my_temp_schema())
    AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT, INSERT, UPDATE') END
ORDER BY n.nspname, c.relname

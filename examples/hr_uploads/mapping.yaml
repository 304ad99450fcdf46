version: 1
files:
  - {label: Employees, types: [csv, xlsx], many: true}
  - {label: Reporting lines, types: [csv, json]}
entities:
  - entity: employee
    attributes: [start_date, department, active]
    query: >
      SELECT employee_id, first_name || ' ' || last_name, CAST(active AS BOOLEAN), department, CAST(start_date AS DATE)
      FROM READ_CSV($p0)
relationships:
  - entity: reports_to
    attributes: [since]
    query: >
      SELECT trim(unnest(string_split(reports, '/'))), manager, since
      FROM READ_JSON($p1)

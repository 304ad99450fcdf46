CREATE TABLE team (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE staff (
  code TEXT PRIMARY KEY,
  name TEXT NOT NULL,
  team_id INTEGER REFERENCES team,
  salary DECIMAL(9,2),
  hired DATE
);
INSERT INTO team VALUES (1, 'Kitchen'), (2, 'Front desk');
INSERT INTO staff VALUES
  ('007', 'Night porter', 2, 2100, '2019-03-01'),
  ('012', 'Head chef', 1, 3400.5, '2020-11-16'),
  ('031', 'Pastry cook', 1, 2600, '2022-06-20'),
  ('040', 'Summer help', 1, 900, '2023-07-03');

CREATE TABLE system (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE physicalEntity (
  id INTEGER PRIMARY KEY, uuid UUID UNIQUE, systemId INTEGER NOT NULL REFERENCES system, schema TEXT, name TEXT NOT NULL,
  UNIQUE (systemId, schema, name)
);
CREATE TABLE physicalField (
  id INTEGER PRIMARY KEY, uuid UUID UNIQUE, physicalEntityId INTEGER NOT NULL REFERENCES physicalEntity, name TEXT NOT NULL,
  position INTEGER, UNIQUE (physicalEntityId, name)
);
CREATE TABLE qualitySuite (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE qualityCheck (
  id INTEGER PRIMARY KEY, code TEXT NOT NULL UNIQUE, name TEXT NOT NULL, qualitySuiteId INTEGER REFERENCES qualitySuite
);
CREATE TABLE concept (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE attribute (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE dataFlow (
  uuid UUID PRIMARY KEY DEFAULT (lower(hex(randomblob(16)))), scope TEXT NOT NULL, name TEXT NOT NULL,
  fullName TEXT AS (scope || '.' || name), description TEXT, queryStatement TEXT,
  fromSystemId INTEGER REFERENCES system, fromPhysicalEntityId INTEGER REFERENCES physicalEntity,
  fromPhysicalFieldId INTEGER REFERENCES physicalField,
  toSystemId INTEGER REFERENCES system, toPhysicalEntityId INTEGER REFERENCES physicalEntity,
  toPhysicalFieldId INTEGER REFERENCES physicalField,
  UNIQUE (scope, name)
);
CREATE TABLE dataFlow_concepts (
  flow UUID NOT NULL REFERENCES dataFlow, conceptId INTEGER NOT NULL REFERENCES concept, PRIMARY KEY (flow, conceptId)
);
CREATE TABLE dataFlow_attributes (
  flow UUID NOT NULL REFERENCES dataFlow, attributeId INTEGER NOT NULL REFERENCES attribute, PRIMARY KEY (flow, attributeId)
);

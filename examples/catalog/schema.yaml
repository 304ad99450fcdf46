# What the database cannot say of itself.
version: 1
entities:
  physicalEntity:
    keys: [[id], [system, schema, name], [uuid]]
  physicalField:
    keys: [[id], [physicalEntity, name], [uuid]]
  dataFlow:
    fields:
      queryStatement: {read_only: true}
    references:
      fromPhysicalEntity: {within: {system: fromSystem}}
      fromPhysicalField: {within: {physicalEntity: fromPhysicalEntity}}
      toPhysicalEntity: {within: {system: toSystem}}
      toPhysicalField: {within: {physicalEntity: toPhysicalEntity}}
  dataFlow_concepts:
    references:
      concept: {creates: true}
  dataFlow_attributes:
    references:
      attribute: {creates: true}

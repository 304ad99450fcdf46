version: 1
files:
  - {label: Posts, types: [csv, json], many: true}
  - {label: Tags of each post}
entities:
  - entity: post
    id: slug
    name: title
    attributes: []
    query: SELECT lower(heading), heading FROM READ_CSV($p0)
relationships:
  - entity: post
    relation: tags
    query: SELECT post, unnest(string_split(tags, '/')) FROM READ_CSV($p1)
  - entity: post
    relation: author
    query: SELECT lower(heading), writer FROM READ_CSV($p0) WHERE writer IS NOT NULL

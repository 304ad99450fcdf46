version: 1
entities:
  team:
    table: teams
    namespace: hr
    fields:
      id: {type: integer, generated: by_default, required: true}
      site: {type: text, required: true}
      name: {type: text, required: true, min_length: 2, max_length: 40, pattern: '^\w'}
    keys: [[id], [site, name]]
    case: {name: ignore}
  person:
    label: Staff
    aliases: [employee]
    fields:
      code: {type: text, column: staff_no, label: Number, aliases: [No.], required: true, keep_spaces: true}
      site: {type: text, metadata: {owner: facilities}}
      pay: {type: decimal, precision: 9, scale: 2, significant_digits: 15, min: 0, max: 99999.5, unit: {currency: [€, EUR]}}
      share: {type: float, unit: fraction, read_only: true}
      role: {type: text, choices: [staff, lead], default: staff}
      skills: {type: list of text}
      made: {type: timestamp, store_default: true}
      left: {type: date}
    keys: [[code]]
    references:
      home: {to: team, label: Home team, aliases: [unit], within: {site: site}, creates: true}
    links:
      teams: {to: team}
    soft_delete: {left: {}}
    history: {table: person_versions, valid_from: since, valid_to: until}
    views:
      leads: {columns: [code, home.name], filter: [role=lead], order: [-pay]}

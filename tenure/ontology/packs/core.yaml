name: core

types:
  Thing:
    description: The root of all types.
    abstract: true
    attributes: {description: text, status: text, url: text}
  Party:
    description: Whoever can own or decide something.
    parent: Thing
    abstract: true
    attributes: {email: text, phone: text}
  Person:
    parent: Party
    attributes: {role: text, title: text}
    keys: [email]
  Team:
    parent: Party
    attributes: {channel: text}
  Organization:
    parent: Party
    attributes: {country: text, domain: text, employees: integer, industry: text, website: text}
    keys: [domain]
  Project:
    parent: Thing
    attributes: {budget: number, deadline: date}
  Service:
    description: A system that is run, such as an application or a database.
    parent: Thing
    attributes: {language: text, region: text, repository: text, tier: integer, version: text}
  Product:
    parent: Thing
    attributes: {price: number, version: text}
  Technology:
    description: A language, library, protocol or standard.
    parent: Thing
    attributes: {version: text}
  Place:
    parent: Thing
  Event:
    parent: Thing
    attributes: {date: date}
  Topic:
    description: Anything else that is worth a name.
    parent: Thing

relations:
  owned_by: {phrase: is owned by, domain: [Project, Service, Product, Technology, Topic, Organization], range: [Party], cardinality: one}
  led_by: {phrase: is led by, domain: [Team, Project, Organization], range: [Person], cardinality: one}
  reports_to: {domain: [Person], range: [Person], cardinality: one}
  depends_on: {domain: [Project, Service, Product, Technology], range: [Project, Service, Product, Technology, Organization]}
  member_of: {phrase: is a member of, domain: [Person], range: [Team, Project, Organization]}
  works_at: {domain: [Person], range: [Organization]}
  works_on: {domain: [Party], range: [Project, Service, Product, Technology, Topic]}
  administers: {domain: [Person, Team], range: [Service, Project, Product, Technology]}
  uses: {domain: [Thing], range: [Service, Product, Technology]}
  provided_by: {phrase: is provided by, domain: [Service, Product, Technology], range: [Organization, Team]}
  customer_of: {phrase: is a customer of, domain: [Party], range: [Organization]}
  part_of: {phrase: is part of, domain: [Thing], range: [Thing]}
  located_in: {phrase: is located in, domain: [Thing], range: [Place]}
  related_to: {phrase: is related to, domain: [Thing], range: [Thing]}

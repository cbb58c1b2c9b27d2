name: engineering
description: Code, where it runs, and what goes wrong with it.

types:
  Repository:
    attributes: {default_branch: text, language: text}
  Environment:
    description: Where services run, such as production or staging.
    attributes: {region: text}
  Database:
    parent: Service
    attributes: {engine: text}
  Library:
    parent: Technology
    attributes: {license: text}
  Incident:
    parent: Event
    attributes: {cause: text, minutes_down: number, severity: text}
  Release:
    parent: Event
    attributes: {version: text}
  Ticket:
    attributes: {due: date, priority: text}

relations:
  built_from: {phrase: is built from, domain: [Service, Product, Library], range: [Repository]}
  maintained_by: {phrase: is maintained by, domain: [Repository, Library, Environment], range: [Party]}
  runs_in: {domain: [Service], range: [Environment]}
  on_call: {phrase: is covered on call by, domain: [Service, Team], range: [Person], cardinality: one}
  affects: {domain: [Incident, Ticket], range: [Service, Product, Environment, Organization]}
  caused_by: {phrase: was caused by, domain: [Incident], range: [Event, Service, Technology]}
  release_of: {phrase: is a release of, domain: [Release], range: [Service, Product, Library], cardinality: one}
  assigned_to: {phrase: is assigned to, domain: [Ticket, Incident], range: [Person, Team], cardinality: one}

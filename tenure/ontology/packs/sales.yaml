name: sales
description: Who might buy, and the deals with them.

types:
  Lead:
    description: An organisation that might buy.
    parent: Organization
    attributes: {lead_score: integer, lead_source: text, lead_stage: text}
  Contact:
    description: A person at a lead.
    parent: Person
    attributes: {do_not_contact: boolean}
  Deal:
    attributes: {amount: number, close_date: date, currency: text, probability: number, stage: text}
  Campaign:
    parent: Project
    attributes: {channel: text}

relations:
  contact_for: {phrase: is a contact for, domain: [Person], range: [Organization, Deal]}
  deal_with: {phrase: is a deal with, domain: [Deal], range: [Organization], cardinality: one}
  sold_by: {phrase: is sold by, domain: [Deal], range: [Person, Team], cardinality: one}
  interested_in: {phrase: is interested in, domain: [Lead, Contact], range: [Product, Service, Topic]}
  came_from: {domain: [Lead, Contact, Deal], range: [Campaign, Event, Party]}
  competes_with: {domain: [Organization, Product], range: [Organization, Product]}

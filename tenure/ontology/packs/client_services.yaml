name: client_services
description: Clients, and the work that is done for them.

types:
  Client:
    description: An organisation that work is done for.
    parent: Organization
    attributes: {client_since: date, health: text, payment_days: integer}
  Engagement:
    description: A project for a client.
    parent: Project
    attributes: {billing_model: text, starts_on: date}
  Contract:
    attributes: {amount: number, currency: text, renews_on: date, signed_on: date}
  Deliverable:
    attributes: {accepted: boolean, due: date}
  Invoice:
    attributes: {amount: number, currency: text, due: date, paid: boolean}

relations:
  account_managed_by: {phrase: has the account manager, domain: [Client], range: [Person], cardinality: one}
  engagement_for: {phrase: is an engagement for, domain: [Engagement], range: [Organization], cardinality: one}
  governed_by: {phrase: is governed by, domain: [Engagement], range: [Contract]}
  signed_with: {phrase: was signed with, domain: [Contract], range: [Party]}
  delivered_in: {phrase: is delivered in, domain: [Deliverable], range: [Engagement], cardinality: one}
  billed_to: {phrase: is billed to, domain: [Invoice], range: [Organization], cardinality: one}
